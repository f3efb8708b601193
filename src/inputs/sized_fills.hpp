#pragma once

// Values that must agree with the sizes of other tensors. With others, a model fails or skips most
// of its work.

#include <optional>

#include "inputs/input_plan.hpp"
#include "inputs/value_uses.hpp"

namespace infermeter {

/// What is known of a model whose inputs have their shapes.
struct SizedGraph {
  const Model& model;
  const FeedPlan& plan;
  const ValueUses& uses;
  const Facts& facts;
};

struct CutAxis {
  size_t axis = 0;
  int64_t size = 0;
};
/// The axis that one entry of a Slice's `ends` is for, where the facts show it.
std::optional<CutAxis> cut_axis(const Node& slice, int64_t entry, const Facts& facts);

Fill constant_fill(ElementType type, double value, std::string origin);

/// Parts of equal size that cover the axis. The input must be an offset table.
Fill offsets_fill(const InputPlan& input, const FeedPlan& plan);

// These give nothing for an input of another kind.

/// The whole length of the sequence that it goes with.
std::optional<Fill> length_fill(const InputPlan& input, const SizedGraph& graph);
/// Boxes that span most of the map from which they are cut.
std::optional<Fill> box_fill(const InputPlan& input, const SizedGraph& graph);
/// The height and the width of the image beside it.
std::optional<Fill> image_size_fill(const InputPlan& input, const FeedPlan& plan);

}  // namespace infermeter
