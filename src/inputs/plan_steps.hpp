#pragma once

// The steps of `plan_inputs`, in their order.

#include <functional>
#include <vector>

#include "inputs/dimensions.hpp"

namespace infermeter {

/// Starts a plan: which axis of each input carries the batch, and the model's own batch. The shapes
/// are the declared ones. `inputs` are the model's, each with a rank. Throws InputError for a
/// `--batch-axis` that cannot be.
FeedPlan find_batch_axes(const Model& model, const std::vector<ValueInfo>& inputs,
                         const InputOptions& options);

/// Makes the user's tensors the samples of their inputs, in the model's types, and fixes the sizes
/// that they show. Throws InputError for a wrong name, shape or value.
void bind_given(const std::vector<ValueInfo>& inputs, const std::vector<GivenTensor>& given,
                Dimensions& sizes, FeedPlan& plan);

/// Looks for sizes that the graph accepts, changing one dimension or one group of like dimensions
/// at a time, and keeping a change when the first node to object lies deeper in the graph. It tries
/// realistic sizes, then numbers that occur in the model. Returns the first guess when it finds
/// none.
Guess search_sizes(const Model& model, const Dimensions& sizes,
                   const std::function<FeedPlan(const Guess&)>& plan_for, const Trial& trial);

/// Chooses the values of each input that has no samples from a file: the user's, else what the
/// graph needs, else what the input's name and type suggest. The shapes must be set. Throws
/// InputError for a `--value` or a `--range` that does not fit its input.
void plan_values(const Model& model, const InputOptions& options, FeedPlan& plan);

}  // namespace infermeter
