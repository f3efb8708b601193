#pragma once

// How a case stands to a limit on latency, alone or while requests arrive at a rate.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "result/breakdown.hpp"
#include "result/measurement.hpp"

namespace infermeter {

inline constexpr double usual_percentile = 99;

struct LatencyLimit {
  double ms = 0;
  double percentile = usual_percentile;
};

/// The figures of a row whose requests arrived at a rate.
struct Load {
  double rate = 0;
  std::string arrivals;  ///< `poisson` or `even`
  double achieved_rate = 0;
  int64_t requests = 0;
  std::optional<int64_t> late{};  ///< over the limit, where there is one
  int64_t unserved = 0;
  /// Whether it keeps up with the rate, and stays within any limit.
  LimitVerdict verdict = LimitVerdict::undecided;
  double utilisation = 0;
  double sender_lag_ms = 0;
  std::vector<Estimate> tails_ms{};  ///< at `tail_percentiles`, as far as the requests show them
  /// From a search: the highest rate that was shown to hold, or 0, and the lowest that did not.
  std::optional<Interval> max_rate{};
};

/// At `tail_percentiles`. It reorders the times.
std::vector<double> tails_of(std::span<double> times_ms);

/// Fills in what follows from the latencies of a window's requests, in the order of their arrival.
void describe_tail(std::span<const double> latencies_ms, const std::optional<LatencyLimit>& limit,
                   Queueing& queueing);

/// A queue needs about this many requests to grow to its usual length.
double requests_to_settle(double utilisation);

/// What calls that ran one after another show of the limit. `doubt` is the chance of a false claim.
LimitVerdict judge_calls(const Measurement& measurement, const LatencyLimit& limit, double doubt);

/// It needs an observation, and all must be of windows at one rate.
Load summarise_load(const Measurement& measurement, const std::optional<LatencyLimit>& limit);

}  // namespace infermeter
