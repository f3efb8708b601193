#include "result/measurement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/lists.hpp"
#include "result/figures.hpp"

namespace infermeter {
namespace {

constexpr double calls_beyond_a_percentile = 5;

Latency latency_of(const Measurement& measurement) {
  Latency latency;
  latency.median = estimate_over_time(measurement.column(&Observation::median_ms));
  latency.min = std::ranges::min(measurement.column(&Observation::min_ms));
  latency.max = std::ranges::max(measurement.column(&Observation::max_ms));
  // The logarithm and back may round past the only value there is.
  latency.median.value = std::clamp(latency.median.value, latency.min, latency.max);

  const auto calls = static_cast<double>(measurement.calls());
  for (const Observation& seen : measurement.observations) {
    latency.mean += seen.mean_ms * static_cast<double>(seen.calls) / calls;
  }
  double squares = 0;
  for (const Observation& seen : measurement.observations) {
    const auto count = static_cast<double>(seen.calls);
    squares += (count - 1) * seen.std_ms * seen.std_ms +
               count * (seen.mean_ms - latency.mean) * (seen.mean_ms - latency.mean);
  }
  if (calls > 1) latency.std = std::sqrt(squares / (calls - 1));

  const auto percentile = [&](double percent) -> std::optional<double> {
    if (calls * (100 - percent) < calls_beyond_a_percentile * 100) return std::nullopt;
    const double time = measurement.histogram.quantile_ms(percent / 100);
    return std::clamp(time, latency.median.value, latency.max);
  };
  latency.p90 = percentile(90);
  latency.p95 = percentile(95);
  latency.p99 = percentile(99);
  return latency;
}

}  // namespace

int64_t& Histogram::count_in(int bin) {
  if (counts.empty() || bin > counts.back().first) return counts.emplace_back(bin, 0).second;
  const auto place = std::ranges::lower_bound(counts, bin, {}, &Bin::first);
  return (place->first == bin ? place : counts.emplace(place, bin, 0))->second;
}

void Histogram::add(double ms) {
  ++count_in(static_cast<int>(std::lround(std::log(ms) / std::log(bin_ratio))));
}

double Histogram::quantile_ms(double share) const {
  double total = 0;
  for (const auto& bin : counts) total += static_cast<double>(bin.second);
  double below = 0;
  for (const auto& [bin, count] : counts) {
    below += static_cast<double>(count);
    if (below >= share * total) return std::pow(bin_ratio, bin);
  }
  return 0;
}

void Measurement::add(Observation observation, std::span<const double> calls_ms) {
  const auto count = static_cast<double>(calls_ms.size());
  observation.calls = std::ssize(calls_ms);
  observation.median_ms = median({calls_ms.begin(), calls_ms.end()});
  observation.mean_ms = std::reduce(calls_ms.begin(), calls_ms.end()) / count;
  observation.min_ms = std::ranges::min(calls_ms);
  observation.max_ms = std::ranges::max(calls_ms);
  double squares = 0;
  for (const double ms : calls_ms) {
    squares += (ms - observation.mean_ms) * (ms - observation.mean_ms);
    histogram.add(ms);
  }
  observation.std_ms = count > 1 ? std::sqrt(squares / (count - 1)) : 0;
  observations.push_back(std::move(observation));
}

int64_t Measurement::calls() const {
  int64_t total = 0;
  for (const Observation& seen : observations) total += seen.calls;
  return total;
}

std::vector<double> Measurement::column(double Observation::* field) const {
  return map_list(observations, field);
}

std::optional<Summary> summarise(const Measurement& measurement) {
  if (measurement.observations.empty()) return std::nullopt;
  Summary summary{.latency = latency_of(measurement)};
  for (const Figure& figure : figures()) {
    const auto* member = std::get_if<double ProcessFigures::*>(&figure.source);
    if (member == nullptr) continue;
    const std::vector<double> values = measurement.column(*member);
    summary.** member = figure.unit == Unit::megabytes ? std::ranges::max(values) : median(values);
  }
  if (const double ms = median(measurement.column(&Observation::device_ms)); ms > 0)
    summary.device_ms = ms;
  if (const auto times = measurement.column(&Observation::cpu_ms); std::ranges::min(times) > 0)
    summary.cpu_ms = median(times);
  const std::vector<double> rates = measurement.column(&Observation::calls_per_s);
  if (std::ranges::min(rates) > 0) summary.calls_per_s = estimate_over_time(rates);
  return summary;
}

Measurement in_shared_turns(const Measurement& own, const Measurement& other) {
  Measurement shared;
  for (const Observation& seen : own.observations) {
    if (has(other.observations, seen.turn, &Observation::turn)) shared.observations.push_back(seen);
  }
  return shared;
}

std::vector<double> paired_ratios(const Measurement& a, const Measurement& b) {
  std::vector<double> ratios;
  for (const Observation& left : a.observations) {
    const auto right = std::ranges::find(b.observations, left.turn, &Observation::turn);
    if (right == b.observations.end()) continue;
    // Rounds of the same number ran back to back, so they met the same disturbances.
    std::vector<double> logs(
        std::min(left.round_medians_ms.size(), right->round_medians_ms.size()));
    for (size_t round = 0; round < logs.size(); ++round) {
      logs[round] = std::log(right->round_medians_ms[round] / left.round_medians_ms[round]);
    }
    if (!logs.empty()) ratios.push_back(std::exp(median(logs)));
  }
  return ratios;
}

}  // namespace infermeter
