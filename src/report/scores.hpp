#pragma once

#include <string>

#include "report/grid.hpp"
#include "result/record.hpp"

namespace infermeter {

/// `98.90%`, or `-`.
std::string format_percent(std::optional<double> share);

/// Precision and recall, with a line for each class of each row, in the rows' numbers. Of many
/// classes it holds those with the least recall, and says so in `note`. Empty without accuracy.
Grid class_table(const Result& result, std::string& note);

}  // namespace infermeter
