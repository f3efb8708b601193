#pragma once

// The gate of `compare`. It passes on proof alone: whatever is missing leaves it undecided.

#include <string>

#include "result/record.hpp"

namespace infermeter {

/// Whether the ratio's interval lies wholly to one side of the limit, so that measuring may stop.
bool is_clear_of_limit(const Estimate& ratio, double max_slowdown);

/// Judges one comparison of the result.
Gate judge_comparison(const Result& result, const Comparison& comparison, const GateLimits& limits);

/// Judges every row and comparison, and records that in the result. Without a limit it does
/// nothing.
void apply_gate(Result& result, const GateLimits& limits);

/// `--max-slowdown 5% and --max-difference 1%`.
std::string describe_limits(const GateLimits& limits);

/// `the difference in outputs is 0.12% (rel_l2 of 'y')`, or why that is not known.
std::string describe_difference(const Difference& difference);

}  // namespace infermeter
