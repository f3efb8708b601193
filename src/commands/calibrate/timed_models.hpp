#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "commands/calibrate/model_timer.hpp"
#include "predict/evidence.hpp"
#include "predict/predictor.hpp"

namespace infermeter {

/// A model that was timed under tagged names, ready to learn from. Its parts refer to one another.
struct TimedModel {
  TimedModel(std::string title, SizedModel model, Timing times, const Setting& setting);
  TimedModel(const TimedModel&) = delete;
  TimedModel& operator=(const TimedModel&) = delete;

  std::string name;
  SizedModel sized;
  Operations operations;
  Timing timing;
  bool is_generated = false;
  std::optional<Evidence> evidence;  ///< nothing when no kernels were shown
  std::optional<Evidence> launches;  ///< the same, with counts of launches in the place of times
};

using TimedModels = std::deque<TimedModel>;

/// The rules that best tell what the runtime did with these models.
FusionRules learn_rules(const std::vector<const TimedModel*>& timed_models);

/// The time of the reference network while the machine is at its usual best.
double undisturbed_reference_ms(const TimedModels& timed_models);

/// Speed::pooled_share for the closest placement of the cores that held for long. It is 0 where the
/// timings cannot tell placements apart.
double usual_pooled_share(const TimedModels& timed_models);
/// Whether the cores lay as the setting's times stand for, as far as is known.
bool is_placed_as_usual(const Speed& speed, const Setting& setting);

/// What the profiler adds to each kernel, from timings of the idle network. These are spread over
/// the calibration and corrected for drift like all others, which `ProfilerCost` is not.
double profiler_overhead_ms(const std::vector<Timing>& timings, double reference_ms);

/// The model's kernels by the setting's rules, at the setting's reference speed and without the
/// profiler's overhead.
Sample sample_of(const TimedModel& timed, const Setting& setting);

}  // namespace infermeter
