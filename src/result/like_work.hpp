#pragma once

// Whether the two sides of a comparison did the same work.

#include <optional>
#include <string>
#include <vector>

#include "result/record.hpp"

namespace infermeter {

/// For each of `names`, the index of its twin in `others`. Equal names are twins, and those that
/// are left pair up in their order.
std::vector<std::optional<size_t>> match_names(const std::vector<std::string>& names,
                                               const std::vector<std::string>& others);

/// How the work of two measured rows differs, with the remedy. Empty when it is alike.
std::string find_mismatch(const Record& a, const Record& b);
/// The same for their inputs alone.
std::string mismatch_of_inputs(const Record& a, const Record& b);

}  // namespace infermeter
