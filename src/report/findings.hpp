#pragma once

#include <string>
#include <vector>

#include "result/record.hpp"

namespace infermeter {

/// The gate's outcome and limits, and each comparison's verdict and difference, the worst first.
std::vector<std::string> verdicts_of(const Result& result);

/// Sentences with what `tune` found, or with where each batch sweep levels off.
std::vector<std::string> findings_of(const Result& result);

}  // namespace infermeter
