#pragma once

#include "inputs/input_plan.hpp"
#include "predict/predictor.hpp"
#include "sources/model_source.hpp"

namespace infermeter {

struct SizedSource {
  SizedModel sized;
  FeedPlan plan;
};

/// A model at the sizes that `bench` would give it, found on shapes alone. A fixed batch is
/// rewritten, unchecked. `batch` is 0 for the model's own. Throws InputError and UnsupportedError.
SizedSource size_source(const ModelSource& source, const InputOptions& options, int64_t batch);

}  // namespace infermeter
