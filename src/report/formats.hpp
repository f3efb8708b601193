#pragma once

#include <cstdint>
#include <string>

#include "result/record.hpp"

namespace infermeter {

/// What `-v` shows, in 100 columns. It marks rows that have warnings, but leaves the warnings to
/// the caller. Each table of kernels has at most `most_kernels` lines.
std::string write_terminal(const Result& result, size_t most_kernels = SIZE_MAX);
std::string write_markdown(const Result& result);
/// One line for each row, with figures at full precision.
std::string write_csv(const Result& result);

}  // namespace infermeter
