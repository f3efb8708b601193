#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "result/statistics.hpp"

namespace infermeter {

// What `profile` and `predict` add to a row.

/// One fused kernel, measured or predicted.
struct KernelRow {
  std::string op;
  std::vector<std::string> nodes;  ///< the model's own; none for a step that the runtime added
  double ms = 0;
  std::string name{};  ///< the runtime's, or the key of a profile's table
  std::string precision{};
  std::optional<double> flops{};
  std::optional<double> bytes{};
  /// Of a predicted one: `measured`, `fitted`, `extrapolated` or `unknown`.
  std::string source{};
  std::optional<Interval> interval{};   ///< of a measured one, 95%
  std::vector<std::string> node_ops{};  ///< the operator of each of `nodes`
};

/// The most that a machine was measured to do, at a row's thread count.
struct Peaks {
  double gflop_per_s = 0;
  double gb_per_s = 0;
  std::string instruction_set;
};

/// How a time stands to a limit, by its whole interval.
enum class LimitVerdict { met, undecided, missed };

inline std::string_view name_of(LimitVerdict verdict) {
  if (verdict == LimitVerdict::undecided) return "undecided";
  return verdict == LimitVerdict::met ? "met" : "missed";
}

struct Prediction {
  double ms = 0;
  Interval interval;    ///< 90%; its upper end is infinite where `ms` is only a lower bound
  std::string profile;  ///< its name
  std::string target;   ///< the runtime and the device that it stands for, in words
  std::string basis;    ///< what the profile was fitted on, and what the interval rests on
  std::map<std::string, double> shares;  ///< of the time, by the kernels' source
  double outside_share = 0;  ///< of the time, in kernels unlike any that the profile has seen
  /// From `predict --check`: the measured time, corrected to the machine's speed at calibration.
  std::optional<Estimate> checked_ms;
  std::optional<double> max_latency_ms{};  ///< the limit that it was judged by

  std::optional<LimitVerdict> verdict() const {
    if (!max_latency_ms) return std::nullopt;
    if (interval.high <= *max_latency_ms) return LimitVerdict::met;
    return interval.low > *max_latency_ms ? LimitVerdict::missed : LimitVerdict::undecided;
  }
  /// With one call after another.
  double frames_per_s(int64_t batch) const {
    return 1000 * static_cast<double>(std::max<int64_t>(batch, 1)) / ms;
  }
  bool is_lower_bound() const { return std::isinf(interval.high); }
  /// How far it is above a measured time, as a share of that.
  double error_against(double measured_ms) const { return ms / measured_ms - 1; }
};

}  // namespace infermeter
