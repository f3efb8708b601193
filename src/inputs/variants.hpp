#pragma once

// A model does not say what its inputs mean. So a check on generated inputs also tries the other
// values that such inputs usually have. What the user chose, and what the graph demands, stays.

#include <string>
#include <vector>

#include "inputs/input_plan.hpp"

namespace infermeter {

/// A plan with the same shapes and other values, which the model may well refuse.
struct Variant {
  std::string name;  ///< such as `inputs from 0 to 255`
  FeedPlan plan;
  bool is_unlikely = false;  ///< whether it gives pixels to inputs that do not look like images
};

/// Standardised values, pixels, 16-bit sound, large integers, padded masks, lower thresholds, and
/// each value of a flag.
std::vector<Variant> usual_variants(const Model& model, const FeedPlan& plan);

/// Stranger values, for a model that the usual ones leave idle.
std::vector<Variant> further_variants(const Model& model, const FeedPlan& plan);

}  // namespace infermeter
