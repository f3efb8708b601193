#pragma once

#include <string>

#include "result/record.hpp"

namespace infermeter {

/// Fits 100 columns. It marks rows that have warnings, but leaves the warnings to the caller.
std::string write_terminal(const Result& result);
std::string write_markdown(const Result& result);
/// One line for each row, with figures at full precision.
std::string write_csv(const Result& result);

}  // namespace infermeter
