#pragma once

// The call with which a tuned folder's programs try and check themselves.

#include "base/json.hpp"
#include "base/writing.hpp"
#include "prepare/pipeline.hpp"

namespace infermeter {

struct SampleCall {
  TensorMap inputs;  ///< in the shapes that were timed; no value is from a user's file
  std::optional<TensorMap> outputs;  ///< the pick's, if it runs on them
};

SampleCall make_sample_call(Runtimes& runtimes, const WorkloadBuilder& builder,
                            const PreparedCase& prepared);

/// Writes the inputs end to end, and returns the `inputs` of settings.json. `model` declares the
/// shapes that they may take, unless `has_fixed_shapes`.
Json write_sample_inputs(const SampleCall& call, const FeedPlan& plan, const Model& model,
                         bool has_fixed_shapes, AtomicFile& file);
/// Writes the first elements of the outputs as float64, and returns the `check` of settings.json.
/// That is null when there is nothing to hold a program to.
Json write_sample_outputs(const SampleCall& call, const PreparedCase& prepared, double limit,
                          AtomicFile& file);

}  // namespace infermeter
