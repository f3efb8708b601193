#pragma once

#include <functional>

#include "inputs/dimensions.hpp"

namespace infermeter {

/// Looks for sizes that the graph accepts, changing one dimension or one group of like dimensions
/// at a time, and keeping a change when the first node to object lies deeper in the graph. It tries
/// realistic sizes, then numbers that occur in the model. Returns the first guess when it finds
/// none.
Guess search_sizes(const Model& model, const Dimensions& sizes,
                   const std::function<FeedPlan(const Guess&)>& plan_for, const Trial& trial);

}  // namespace infermeter
