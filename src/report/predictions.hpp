#pragma once

#include <string>

#include "report/rows.hpp"

namespace infermeter {

/// Whether `predict` made the result.
bool has_predictions(const Result& result);

/// Puts predictions in the place of a view's measured figures. All rows must be complete.
void show_predictions(const Result& result, ResultView& view);

/// Columns for CSV, at full precision.
Grid prediction_columns(const Result& result);

/// A table of each predicted row's kernels, in the order of execution.
std::string write_predicted_kernels(const Result& result);

}  // namespace infermeter
