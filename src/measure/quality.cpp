#include "measure/quality.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr double noisy_width = 0.05;
constexpr double notable_drift = 0.03;
constexpr double notable_speed_up = 1.05;
constexpr double busy_share = 0.1;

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

}  // namespace

std::vector<std::string> measurement_warnings(const Measurement& measurement,
                                              const Effort& effort) {
  std::vector<std::string> warnings;
  const std::vector<double> medians = measurement.column(&Observation::median_ms);
  const double width = estimate_over_time(medians).relative_width();
  const auto processes = std::ssize(medians);
  if (medians.size() < few_processes && effort.iterations == processes) {
    warnings.push_back(fmt::format("only {} ran, one for each call; raise --iterations",
                                   plural(processes, "process", "processes")));
  } else if (medians.size() < few_processes) {
    warnings.push_back(fmt::format(
        "only {} ran, since each takes {} to load and warm up; raise --time for a tighter interval",
        plural(processes, "process", "processes"),
        format_ms(median(measurement.column(&Observation::setup_ms)))));
  } else if (width > noisy_width) {
    warnings.push_back(fmt::format(
        "noisy: the interval is ±{:.0f}%; close other programs, raise {}, or use `compare`",
        100 * width, effort.iterations ? "--iterations" : "--time"));
  }
  if (const auto drift = trend_of(medians); drift && std::abs(*drift) > notable_drift) {
    warnings.push_back(fmt::format(
        "drifting: times moved {:+.0f}% during the run; let the machine settle or cool, and use "
        "`compare` to judge differences",
        100 * *drift));
  }
  if (is_still_warming(measurement)) {
    warnings.emplace_back("times were still falling after the warm-up; raise --warmup or --time");
  }
  const GpuReadings gpu = measurement.gpu.value_or(GpuReadings{});
  if (gpu.is_throttled()) {
    warnings.push_back(
        fmt::format("the GPU was throttled ({}), so its speed depends on its load and cooling; for "
                    "steady times lock its clock with `nvidia-smi -lgc`",
                    join({gpu.throttled_by->begin(), gpu.throttled_by->end()}, ", ")));
  }
  if (gpu.other_processes > 0) {
    warnings.push_back(
        fmt::format("the GPU was shared with {}; stop what nvidia-smi lists, or pass another --gpu",
                    plural(*gpu.other_processes, "other process", "other processes")));
  }
  return warnings;
}

void warn_of_machine(Result& result, std::optional<double> foreign_share) {
  const Environment& machine = result.environment;
  if (foreign_share > busy_share) {
    result.warn(fmt::format(
        "noisy machine: other programs or the hypervisor took {:.0f}% of the processors; stop "
        "them, or give infermeter cores of its own with `taskset`",
        100 * *foreign_share));
  }
  if (!machine.governor.empty() && machine.governor != "performance") {
    result.warn(fmt::format(
        "the clock speed follows the {} governor; for steadier times run `cpupower frequency-set "
        "-g performance`",
        quote(machine.governor)));
  }
}

}  // namespace infermeter
