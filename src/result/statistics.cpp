#include "result/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "base/lists.hpp"

namespace infermeter {
namespace {

// Effects that every process of a run shares, such as where the model's file lies in memory, do
// not average out. No interval claims to resolve less than this.
constexpr double least_half_width = 0.005;
// The chance that the interval of a run's first look misses the truth.
constexpr double first_look_miss = 0.006;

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

// The chance that Student's t lies within sqrt(freedom) * tan(angle) of 0, by its finite series.
double student_coverage(size_t freedom, double angle) {
  const bool is_odd = freedom % 2 == 1;
  const double cosine = std::cos(angle);
  double term = is_odd ? cosine : 1;
  double sum = 0;
  for (size_t power = freedom % 2; power + 2 <= freedom; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  sum *= std::sin(angle);
  return is_odd ? (angle + sum) * 2 / std::numbers::pi : sum;
}

// The two-sided point that Student's t passes with the chance `miss`.
double student_t(size_t freedom, double miss) {
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < 30; ++step) {
    const double middle = (low + high) / 2;
    (student_coverage(freedom, middle) < 1 - miss ? low : high) = middle;
  }
  return std::sqrt(static_cast<double>(freedom)) * std::tan(high);
}

// `reach` gives the interval's half-width in standard errors, from the degrees of freedom.
template <class Reach>
Estimate trimmed_estimate(std::span<const double> observations, const Reach& reach) {
  std::vector<double> logs = map_list(observations, [](double x) { return std::log(x); });
  std::ranges::sort(logs);
  const size_t trimmed = logs.size() / 5;
  const size_t kept = logs.size() - 2 * trimmed;
  const double centre = std::exp(mean(std::span(logs).subspan(trimmed, kept)));
  if (kept < 2) return {observations.front()};

  const double low = logs[trimmed];
  const double high = logs[trimmed + kept - 1];
  for (double& x : logs) x = std::clamp(x, low, high);
  const double error = std::sqrt(squared_deviations(logs) / static_cast<double>(kept * (kept - 1)));
  return around(centre, std::max(reach(kept - 1) * error, least_half_width));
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
  return trimmed_estimate(observations, student_t95);
}

Estimate estimate_sequential(std::span<const double> observations) {
  // A run that ends sooner has had only this one look.
  if (observations.size() < first_look) return estimate_typical(observations);
  // Later looks repeat more of the earlier ones. At this pace the misses of all looks sum to under
  // 5%, however long the run; the tests simulate that.
  const double miss =
      first_look_miss * std::sqrt(first_look / static_cast<double>(observations.size()));
  return trimmed_estimate(observations, [&](size_t freedom) { return student_t(freedom, miss); });
}

double binomial_cdf(int64_t count, int64_t trials, double probability) {
  if (count < 0) return 0;
  if (count >= trials || probability <= 0) return 1;
  // In logarithms, since the first terms of a long run are below the least double.
  double log_term = static_cast<double>(trials) * std::log1p(-probability);
  double sum = 0;
  for (int64_t events = 0; events <= count; ++events) {
    sum += std::exp(log_term);
    log_term += std::log(static_cast<double>(trials - events) / static_cast<double>(events + 1) *
                         probability / (1 - probability));
  }
  return std::min(sum, 1.0);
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
