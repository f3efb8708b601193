#include "measure/quality.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

constexpr double noisy_width = 0.05;
constexpr double notable_drift = 0.03;
constexpr double notable_speed_up = 1.05;
constexpr double busy_share = 0.1;
constexpr double throttled_share = 0.05;

// Whether the first round is surely slower than the last, across the processes.
bool is_still_warming(const Measurement& measurement) {
  std::vector<double> ratios;
  for (const Observation& seen : measurement.observations) {
    const auto& rounds = seen.round_medians_ms;
    if (rounds.size() > 1) ratios.push_back(rounds.front() / rounds.back());
  }
  if (ratios.size() < 3) return false;
  return estimate_typical(ratios).interval->low > notable_speed_up;
}

void warn_of_queueing(const Measurement& measurement, Warnings& warnings) {
  constexpr double least_notable_lag_ms = 0.1;
  constexpr double notable_lag_share = 0.1;
  const auto typical = [&](const auto& of) {
    return median(map_list(measurement.observations, [&](const Observation& seen) {
      return std::invoke(of, seen.queueing.value());
    }));
  };
  if (typical(&Queueing::utilisation) > 1) warnings.add(warning::queue_grows);
  const double tail_ms = typical([](const Queueing& window) { return window.tails_ms.back(); });
  const double lag_ms = typical(&Queueing::worst_lag_ms);
  if (lag_ms > std::max(least_notable_lag_ms, notable_lag_share * tail_ms))
    warnings.add(warning::sender_late, format_ms(lag_ms));
}

}  // namespace

Warnings measurement_warnings(const Measurement& measurement, const Effort& effort) {
  Warnings warnings;
  const std::vector<double> medians = measurement.column(&Observation::median_ms);
  const double width = estimate_over_time(medians).relative_width();
  const auto processes = std::ssize(medians);
  // Latencies under load vary by their nature, which their intervals show.
  if (processes > 0 && measurement.observations.front().queueing) {
    warn_of_queueing(measurement, warnings);
  } else if (medians.size() < few_processes && effort.iterations == processes) {
    warnings.add(warning::few_iterations, plural(processes, "process", "processes"));
  } else if (medians.size() < few_processes) {
    warnings.add(warning::few_processes, plural(processes, "process", "processes"),
                 format_ms(median(measurement.column(&Observation::setup_ms))));
  } else if (width > noisy_width) {
    warnings.add(warning::noisy, 100 * width, effort.iterations ? "--iterations" : "--time");
  }
  if (const auto drift = trend_of(medians); drift && std::abs(*drift) > notable_drift)
    warnings.add(warning::drifting, 100 * *drift);
  if (is_still_warming(measurement)) warnings.add(warning::still_warming);
  double throttled_ms = 0;
  double timed_ms = 0;
  for (const Observation& seen : measurement.observations) {
    throttled_ms += seen.throttled_ms;
    timed_ms += seen.mean_ms * static_cast<double>(seen.calls);
  }
  if (throttled_ms > throttled_share * timed_ms) warnings.add(warning::throttled);
  const GpuReadings gpu = measurement.gpu.value_or(GpuReadings{});
  if (gpu.is_throttled()) {
    warnings.add(warning::gpu_throttled,
                 join({gpu.throttled_by->begin(), gpu.throttled_by->end()}, ", "));
  }
  if (gpu.other_processes > 0) {
    warnings.add(warning::gpu_shared,
                 plural(*gpu.other_processes, "other process", "other processes"));
  }
  return warnings;
}

void warn_of_machine(Result& result, std::optional<double> foreign_share) {
  const Environment& machine = result.environment;
  for (Record& record : result.records) {
    if (!record.summary || !record.effective || machine.cpu_quota <= 0) continue;
    const int64_t threads = std::max<int64_t>(record.effective->threads, 1) * record.point.streams;
    if (machine.cpu_quota < static_cast<double>(threads))
      record.warn(warning::over_quota, plural(threads, "thread"), machine.cpu_quota);
  }
  if (foreign_share > busy_share) result.warn(warning::noisy_machine, 100 * *foreign_share);
  if (!machine.governor.empty() && machine.governor != "performance")
    result.warn(warning::governor, quote(machine.governor));
}

}  // namespace infermeter
