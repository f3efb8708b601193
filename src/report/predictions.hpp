#pragma once

#include <array>
#include <span>
#include <string>

#include "report/rows.hpp"

namespace infermeter {

/// Where a predicted kernel's time comes from, from the surest.
inline constexpr std::array kernel_sources = {"measured", "fitted", "extrapolated", "unknown"};
double share_from(const Prediction& prediction, const std::string& source);

/// The predicted time and its interval, and what `--check` measured.
Grid prediction_columns(const Result& result, std::span<const size_t> rows);
/// `predicted for ` and the devices.
std::string describe_targets(const Result& result, std::span<const size_t> rows);
/// How many rows meet `--max-latency`, miss it or leave it undecided; empty without a limit.
std::string describe_verdicts(const Result& result);
/// What the profiles rest on, and what the columns mean.
std::vector<std::string> prediction_notes(const Result& result);
/// Puts predictions in the place of a view's measured figures.
void show_predictions(const Result& result, ResultView& view);

/// A table of each predicted row's kernels, in the order of execution.
std::string write_predicted_kernels(const Result& result);

}  // namespace infermeter
