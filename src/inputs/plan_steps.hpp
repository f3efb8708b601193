#pragma once

// The steps of `plan_inputs`, in their order.

#include <functional>
#include <vector>

#include "inputs/dimensions.hpp"
#include "inputs/value_uses.hpp"

namespace infermeter {

/// What the graph and the names show of how the inputs hang together.
struct InputStructure {
  AxisRoles roles;  ///< of axes that count things within a call, and are no batch
  std::map<size_t, OffsetTable> tables;  ///< by input
};

/// `inputs` are the model's, each with a rank.
InputStructure find_structure(const Model& model, const ValueUses& uses,
                              const std::vector<ValueInfo>& inputs, const InputOptions& options);
/// The part of that which finds the offset tables, and the axes that they divide.
void find_offset_tables(const std::vector<ValueInfo>& inputs, const ValueUses& uses,
                        InputStructure& structure);

/// Starts a plan: which axis of each input carries the batch, and the model's own batch. The shapes
/// are the declared ones. `inputs` are the model's, each with a rank. Throws InputError for a
/// `--batch-axis` that cannot be.
FeedPlan find_batch_axes(const Model& model, const ValueUses& uses,
                         const std::vector<ValueInfo>& inputs, const InputStructure& structure,
                         const InputOptions& options);

/// Makes the user's tensors the samples of their inputs, in the model's types, and fixes the sizes
/// that they show. Throws InputError for a wrong name, shape or value.
void bind_given(const std::vector<ValueInfo>& inputs, const std::vector<GivenTensor>& given,
                Dimensions& sizes, FeedPlan& plan);

/// Looks for sizes that the graph accepts, changing one dimension or one group of like dimensions
/// at a time, and keeping a change when the first node to object lies deeper in the graph. It tries
/// realistic sizes, then numbers that occur in the model. It is bounded in work, in the
/// sizes of what it runs and in time, and returns the first guess when it finds none.
Guess search_sizes(const Model& model, const Dimensions& sizes,
                   const std::function<FeedPlan(const Guess&)>& plan_for, const Trial& trial);

/// Chooses the values of each input that has no samples from a file: the user's, else what the
/// graph needs, else what the input's name and type suggest. The shapes must be set. Throws
/// InputError for a `--value` or a `--range` that does not fit its input.
void plan_values(const Model& model, const ValueUses& uses, const InputOptions& options,
                 FeedPlan& plan);

}  // namespace infermeter
