#include "commands/calibrate/timed_models.hpp"

#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "predict/regression.hpp"

namespace infermeter {
namespace {

// Four digits are more than any timing has, and keep the file small.
double rounded(double ms) { return ms < 1e-5 ? 0 : round_to_digits(ms, 4); }

// A machine that is disturbed half of the time would have the median of all its readings on
// either side by chance, so this is that of the lowest level that held for one part in `parts`.
double lowest_lasting(std::vector<double> readings, size_t parts) {
  std::ranges::sort(readings);
  constexpr double same_level = 1.08;
  const double limit = same_level * readings[readings.size() / parts];
  readings.erase(std::ranges::upper_bound(readings, limit), readings.end());
  return median(readings);
}

}  // namespace

TimedModel::TimedModel(std::string title, SizedModel model, Timing times, const Setting& setting)
    : name(std::move(title)),
      sized(std::move(model)),
      operations(operations_for(sized, setting)),
      timing(std::move(times)) {
  if (!timing.kernels.empty()) evidence.emplace(sized.model.graph, operations, timing.kernels);
  if (std::ranges::none_of(timing.kernels, [](const Kernel& each) { return each.launches > 0; }))
    return;
  std::vector<Kernel> counted = timing.kernels;
  for (Kernel& kernel : counted) kernel.ms = kernel.launches;
  launches.emplace(sized.model.graph, operations, counted);
}

FusionRules learn_rules(const std::vector<const TimedModel*>& timed_models) {
  // What is asked about a node depends on the answers for those before it, so it takes a few passes
  // for the rules to settle.
  constexpr int passes = 4;
  FusionRules rules = usual_fusion_rules();
  if (std::ranges::none_of(timed_models,
                           [](const TimedModel* each) { return each->evidence.has_value(); })) {
    return rules;
  }
  for (int pass = 0; pass < passes; ++pass) {
    RuleVotes votes;
    for (const TimedModel* timed : timed_models) {
      if (!timed->evidence) continue;
      plan_kernels(
          timed->operations, rules,
          [&](Asked asked, const std::string& question, std::span<const Node* const> nodes) {
            votes[question] += timed->evidence->shows(asked, nodes) ? 1 : -1;
          });
    }
    rules = majority_rules(votes);
  }
  return rules;
}

double undisturbed_reference_ms(const TimedModels& timed_models) {
  return lowest_lasting(
      map_list(timed_models, [](const TimedModel& timed) { return timed.timing.speed().ms(); }), 6);
}

double usual_pooled_share(const TimedModels& timed_models) {
  constexpr size_t least_readings = 80;
  if (timed_models.size() < least_readings) return 0;
  const auto share = [](const TimedModel& timed) { return timed.timing.speed().pooled_share(); };
  return lowest_lasting(map_list(timed_models, share), 4);
}

bool is_placed_as_usual(const Speed& speed, const Setting& setting) {
  constexpr double same_placement = 0.1;
  return setting.pooled_share == 0 || speed.pooled_share() == 0 ||
         std::abs(std::log(speed.pooled_share() / setting.pooled_share)) < same_placement;
}

double profiler_overhead_ms(const std::vector<Timing>& timings, double reference_ms) {
  std::vector<double> overheads;
  for (const Timing& timing : timings) {
    if (timing.kernels.empty() || !timing.whole_ms) continue;
    double sum = 0;
    for (const Kernel& kernel : timing.kernels) sum += kernel.ms;
    const double excess =
        sum / timing.kernels_speed.ms() - *timing.whole_ms / timing.whole_speed.ms();
    overheads.push_back(reference_ms * excess / static_cast<double>(timing.kernels.size()));
  }
  return overheads.empty() ? 0 : std::max(median(overheads), 0.0);
}

Sample sample_of(const TimedModel& timed, const Setting& setting) {
  const Timing& timing = timed.timing;
  Sample sample{.name = timed.name, .is_generated = timed.is_generated};
  if (timing.whole_ms) {
    sample.ms =
        std::max(rounded(*timing.whole_ms * setting.reference_ms / timing.whole_speed.ms()), 1e-5);
  }
  const double slowness = timing.kernels_speed.ms() / setting.reference_ms;
  const std::vector<PlannedKernel> planned = plan_kernels(timed.operations, setting.rules);
  const std::vector<std::optional<double>> times =
      timed.evidence ? timed.evidence->times_ms(planned, setting.profiler_ms * slowness)
                     : std::vector<std::optional<double>>(planned.size());
  const auto launches = timed.launches ? timed.launches->times_ms(planned, 0)
                                       : std::vector<std::optional<double>>(planned.size());
  sample.rows.reserve(planned.size());
  for (size_t i = 0; i < planned.size(); ++i) {
    KernelSpec spec = planned[i].spec;
    spec.footprint = footprint_of(spec.model_bytes() + static_cast<double>(timing.other_bytes));
    TableRow& row = sample.rows.emplace_back(key_of(setting.as_in_table(spec)));
    if (times[i]) row.ms = rounded(*times[i] / slowness);
    if (launches[i]) row.launches = rounded(*launches[i]);
  }
  return sample;
}

}  // namespace infermeter
