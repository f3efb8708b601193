#pragma once

#include <memory>

#include "prepare/sweep_plan.hpp"
#include "tune/space.hpp"

namespace infermeter {

struct TunePlan {
  /// The model as it is, on each back end and device, at each batch.
  std::unique_ptr<SweepPlan> sweep;
  Space space;
  bool batch_is_given = false;  ///< if not, the pick must still take the model's own
};

/// Reads the model and the data of a search, and fills in the axes that the user left open. Throws
/// InputError.
TunePlan plan_tuning(Runtimes& runtimes, SweepOptions options, Goal goal);

}  // namespace infermeter
