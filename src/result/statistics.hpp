#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace infermeter {

struct Interval {
  double low = 0;
  double high = 0;
};

struct Estimate {
  double value = 0;
  std::optional<Interval> interval{};  ///< 95%; nothing with fewer than two observations

  /// The half-width as a share of the value; infinite without an interval.
  double relative_width() const;
  /// The same, but nothing without an interval.
  std::optional<double> known_width() const {
    return interval ? std::optional(relative_width()) : std::nullopt;
  }
};

/// The values must not be empty.
double median(std::vector<double> values);

/// The two-sided 95% point of Student's t.
double student_t95(size_t degrees_of_freedom);

/// The typical size of independent positive observations: the 20% trimmed mean of their logarithms,
/// with Tukey and McLaughlin's interval. A few disturbed observations move neither.
Estimate estimate_typical(std::span<const double> observations);

/// From this many observations on, a run may end because of what `estimate_sequential` gives.
inline constexpr size_t first_look = 5;

/// As `estimate_typical`, for a run that looks after each observation and ends when it likes what
/// it sees. The intervals are wider, so that in 95% of runs every one of them holds the truth.
Estimate estimate_sequential(std::span<const double> observations);

/// The chance of at most `count` events in `trials`, each of which has one with that probability.
double binomial_cdf(int64_t count, int64_t trials, double probability);

/// As `estimate_typical`, for observations in the order of time, which a drifting machine makes
/// alike. The interval is widened to that of the means of the series' thirds, where that is wider.
Estimate estimate_over_time(std::span<const double> series);

/// `b / a` for two independent estimates.
Estimate ratio_of(const Estimate& a, const Estimate& b);

/// The relative change from the start of a series to its end, when the series has a trend that
/// chance would give less than once in a hundred times (Mann-Kendall).
std::optional<double> trend_of(std::span<const double> series);

}  // namespace infermeter
