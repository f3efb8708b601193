#pragma once

#include "inputs/input_plan.hpp"
#include "predict/predictor.hpp"
#include "sources/model_source.hpp"

namespace infermeter {

/// A model that is opened for its graph alone, and so must not be run.
struct OpenedGraph {
  ModelSource source;
  std::string absence;  ///< why its weights are not there; empty when they are
};

/// Throws InputError.
OpenedGraph open_graph(const std::string& name);

struct SizedSource {
  SizedModel sized;
  FeedPlan plan;
};

/// A model at the sizes that `bench` would give it, found on shapes alone. A fixed batch is
/// rewritten, unchecked. `batch` is 0 for the model's own. Throws InputError and UnsupportedError.
SizedSource size_source(const ModelSource& source, const InputOptions& options, int64_t batch);

}  // namespace infermeter
