#pragma once

#include <optional>
#include <string>
#include <vector>

#include "prepare/sweep_plan.hpp"
#include "tune/space.hpp"

namespace infermeter {

/// Reads the model and the data of a search, and fills in the axes that the user left open.
class TunePlan {
 public:
  /// Throws InputError.
  TunePlan(Runtimes& runtimes, SweepOptions options, Goal goal);
  TunePlan(const TunePlan&) = delete;
  TunePlan& operator=(const TunePlan&) = delete;

  /// The model as it is, on each back end and device, at each batch.
  const SweepPlan& sweep() const { return *sweep_; }
  const Space& space() const { return space_; }

 private:
  void choose_places(const AxisValues& given);
  void plan_batches(Goal goal);

  Runtimes& runtimes_;
  SweepOptions options_;
  std::vector<Case> places_;  // back ends with their devices; the first is the default
  std::optional<SweepPlan> sweep_;
  Space space_;
};

}  // namespace infermeter
