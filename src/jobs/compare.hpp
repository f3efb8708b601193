#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "record/record.hpp"

namespace infermeter {

/// Adds the comparison of two rows that were measured side by side, once they share a turn.
void compare_paired(Result& result, size_t a, size_t b);

/// Whether the argument of `compare` is a saved result, and not a model.
bool is_saved_result(const std::string& name);

/// The rows of both files, and an unpaired comparison for each case that they share. Throws
/// InputError when they share none.
Result compare_saved(const Path& a, const Path& b);

/// What a reader should know before acting on the verdicts. `limit` is the gate's, as a share.
std::vector<std::string> comparison_warnings(const Result& result, std::optional<double> limit);

}  // namespace infermeter
