#pragma once

// What a search is after, and how measured rows stand against it.

#include <optional>
#include <string>

#include "result/record.hpp"

namespace infermeter {

enum class Goal { latency, throughput };

struct Criteria {
  Goal goal = Goal::latency;
  std::optional<double> max_latency_ms;
  double percentile = 99;     ///< of the calls, for that limit
  bool limits_error = false;  ///< whether the user set the rows' `error_limit`
  std::optional<double> max_drop;

  // These need measured rows.

  /// What is to be least: the time of a call, or the time that passes for each sample.
  double cost_ms(const Record& row) const;
  /// How many times better `row` is than `other`, from the turns that they shared if any.
  Estimate gain(const Record& row, const Record& other) const;
  /// Whether `row` is surely better, and by enough to be worth a change. `caution` multiplies the
  /// reach of the interval, for a test that is one of several.
  bool beats(const Record& row, const Record& other, double caution = 1) const;

  /// The time at the percentile. With too few calls that is the slowest of them.
  double tail_ms(const Record& row) const;
  /// The tail over its limit, or 1 when it is within it.
  double lateness(const Record& row) const;
  /// Why the row's answers rule it out, if they do. `baseline` may be null.
  std::optional<std::string> objection(const Record& row, const Record* baseline) const;

  /// What the row's calls show of the limit on latency, if `doubt` is the chance of a false claim.
  /// Without a limit it is passed.
  GateOutcome judge_tail(const Record& row, double doubt = 0.05) const;
  /// Why that is undecided, with the remedy.
  Warning describe_doubt(const Record& row) const;
};

/// `openvino on cpu, int8, 2 threads, batch 8`.
std::string describe_case(const Case& point);

}  // namespace infermeter
