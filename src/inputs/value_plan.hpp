#pragma once

#include "inputs/input_plan.hpp"

namespace infermeter {

/// Chooses the values of each input that has no samples from a file: the user's, else what the
/// graph needs, else what the input's name and type suggest. The shapes must be set. Throws
/// InputError for a `--value` or a `--range` that does not fit its input.
void plan_values(const Model& model, const InputOptions& options, FeedPlan& plan);

}  // namespace infermeter
