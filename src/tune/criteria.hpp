#pragma once

// What a search is after, and how measured rows stand against it.

#include <optional>
#include <string>

#include "result/record.hpp"

namespace infermeter {

enum class Goal { latency, throughput };

/// The limits on a pick's answers, unless the user sets them.
inline constexpr double usual_max_drop = 0.01;
inline constexpr double usual_min_agreement = 0.9;

struct Criteria {
  Goal goal = Goal::latency;
  std::optional<double> max_latency_ms;
  double percentile = usual_percentile;  ///< of the calls, for that limit
  bool limits_error = false;             ///< whether the user set the rows' `error_limit`
  std::optional<double> max_drop;        ///< of top-1 accuracy, where there are labels
  /// Whether those are the calibration data's, which only rows that may answer otherwise need.
  bool scores_calibration = false;
  std::optional<double> min_agreement;  ///< the share of top choices that must be kept
  /// Whether that holds only where the labels can show little, as the baseline gets most wrong.
  bool agreement_backs_labels = false;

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
  /// Whether enough calls lie beyond the percentile for that time to be quoted.
  bool shows_tail(const Record& row) const;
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

/// Whether they differ only in what cannot change an answer, such as their threads.
bool computes_alike(const Case& a, const Case& b);

/// `openvino on cpu, int8, 2 threads, batch 8`.
std::string describe_case(const Case& point);

}  // namespace infermeter
