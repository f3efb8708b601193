#include "record/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace infermeter {
namespace {

// Effects that every process of a run shares, such as where the model's file lies in memory, do
// not average out. No interval claims to resolve less than this.
constexpr double least_half_width = 0.005;

double mean(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double squared_deviations(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double x : values) squares += (x - centre) * (x - centre);
  return squares;
}

double log_half_width(const Interval& interval) {
  return std::log(interval.high / interval.low) / 2;
}

Estimate around(double value, double log_reach) {
  return {value, Interval{value * std::exp(-log_reach), value * std::exp(log_reach)}};
}

}  // namespace

double Estimate::relative_width() const {
  if (!interval) return std::numeric_limits<double>::infinity();
  return (interval->high - interval->low) / (2 * value);
}

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  if (values.size() % 2 == 1) return *middle;
  return (*middle + *std::max_element(values.begin(), middle)) / 2;
}

double student_t95(size_t degrees_of_freedom) {
  constexpr std::array<double, 6> exact = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447};
  if (degrees_of_freedom <= exact.size()) return exact.at(degrees_of_freedom - 1);
  // Fisher's expansion about the normal point, good to 0.001 from here on.
  const auto n = static_cast<double>(degrees_of_freedom);
  return 1.959964 + (2.372272 + (2.8225 + (2.5558 + 1.5895 / n) / n) / n) / n;
}

Estimate estimate_typical(std::span<const double> observations) {
  std::vector<double> logs(observations.size());
  std::ranges::transform(observations, logs.begin(), [](double x) { return std::log(x); });
  std::ranges::sort(logs);
  const size_t trimmed = logs.size() / 5;
  const size_t kept = logs.size() - 2 * trimmed;
  const double centre = std::exp(mean(std::span(logs).subspan(trimmed, kept)));
  if (kept < 2) return {observations.front()};

  const double low = logs[trimmed];
  const double high = logs[trimmed + kept - 1];
  for (double& x : logs) x = std::clamp(x, low, high);
  const double error = std::sqrt(squared_deviations(logs) / static_cast<double>(kept * (kept - 1)));
  return around(centre, std::max(student_t95(kept - 1) * error, least_half_width));
}

Estimate estimate_over_time(std::span<const double> series) {
  const Estimate typical = estimate_typical(series);
  constexpr size_t parts = 3;
  if (series.size() < parts) return typical;
  std::array<double, parts> means{};
  for (size_t part = 0; part < parts; ++part) {
    const size_t first = part * series.size() / parts;
    const size_t count = (part + 1) * series.size() / parts - first;
    for (const double x : series.subspan(first, count))
      means.at(part) += std::log(x) / static_cast<double>(count);
  }
  const double error = std::sqrt(squared_deviations(means) / (parts * (parts - 1)));
  return around(typical.value,
                std::max(student_t95(parts - 1) * error, log_half_width(*typical.interval)));
}

Estimate ratio_of(const Estimate& a, const Estimate& b) {
  if (!a.interval || !b.interval) return {b.value / a.value};

  return around(b.value / a.value,
                std::hypot(log_half_width(*a.interval), log_half_width(*b.interval)));
}

std::optional<double> trend_of(std::span<const double> series) {
  if (series.size() < 6) return std::nullopt;
  double score = 0;
  std::vector<double> slopes;
  for (size_t i = 0; i < series.size(); ++i) {
    for (size_t j = i + 1; j < series.size(); ++j) {
      slopes.push_back(std::log(series[j] / series[i]) / static_cast<double>(j - i));
      if (series[j] != series[i]) score += series[j] > series[i] ? 1 : -1;
    }
  }
  const auto n = static_cast<double>(series.size());
  if (std::abs(score) - 1 < 2.576 * std::sqrt(n * (n - 1) * (2 * n + 5) / 18)) return std::nullopt;
  return std::expm1(median(slopes) * (n - 1));
}

}  // namespace infermeter
