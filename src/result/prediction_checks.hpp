#pragma once

#include <vector>

#include "result/record.hpp"

namespace infermeter {

struct Merged;

struct PredictionPair {
  size_t predicted = 0;  ///< rows, which are the same one after `predict --check`
  size_t measured = 0;
  Estimate measured_ms;
  double error = 0;
  bool is_inside = false;  ///< whether the predicted interval holds the measured time
};

/// What one profile predicted, beside what one machine measured.
struct PredictionCheck {
  std::vector<PredictionPair> pairs;
  /// Whether they were checked on the spot, or the profile's target names the machine's processor
  /// or GPU. If not, a difference may lie between the devices, and be no error of the prediction.
  bool same_device = false;
};

/// A row that holds both times pairs with itself. Any other prediction pairs, on each machine, with
/// the row of its case that has the narrowest interval.
std::vector<PredictionCheck> find_prediction_checks(const Merged& merged);

}  // namespace infermeter
