#pragma once

#include <array>
#include <string>

#include "report/rows.hpp"

namespace infermeter {

/// Where a predicted kernel's time comes from, from the surest.
inline constexpr std::array kernel_sources = {"measured", "fitted", "extrapolated", "unknown"};
double share_from(const Prediction& prediction, const std::string& source);

/// Puts predictions in the place of a view's measured figures. All rows must be complete.
void show_predictions(const Result& result, ResultView& view);

/// A table of each predicted row's kernels, in the order of execution.
std::string write_predicted_kernels(const Result& result);

}  // namespace infermeter
