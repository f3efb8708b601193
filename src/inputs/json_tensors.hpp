#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/tensor.hpp"

namespace infermeter {

inline constexpr size_t max_json_bytes = size_t{1} << 30U;

/// Reads an object that maps names to nested arrays; a bare array gets an empty name. Each tensor
/// is int64, uint64, float64 or string, whichever holds its values exactly. Throws InputError.
std::vector<std::pair<std::string, Tensor>> parse_json_tensors(std::string_view bytes);

}  // namespace infermeter
