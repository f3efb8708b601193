#pragma once

#include <vector>

#include "inputs/input_plan.hpp"

namespace infermeter {

/// Starts a plan: which axis of each input carries the batch, and the model's own batch. The shapes
/// are the declared ones. `inputs` are the model's, each with a rank. Throws InputError for a
/// `--batch-axis` that cannot be.
FeedPlan find_batch_axes(const Model& model, const std::vector<ValueInfo>& inputs,
                         const InputOptions& options);

}  // namespace infermeter
