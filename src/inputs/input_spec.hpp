#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "inputs/input_options.hpp"

namespace infermeter {

inline constexpr size_t max_spec_bytes = size_t{16} << 20U;

/// Reads a table with one row for each input. The name, shape and type are in the columns with such
/// titles, or else in the second, the third and the last. Throws InputError, with the line.
std::vector<SpecRow> parse_input_spec(std::string_view bytes, const std::string& file);

}  // namespace infermeter
