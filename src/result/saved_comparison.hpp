#pragma once

#include <string>

#include "base/files.hpp"
#include "result/record.hpp"

namespace infermeter {

/// Whether the argument of `compare` is a saved result, and not a model.
bool is_saved_result(const std::string& name);

/// The rows of both files, and an unpaired comparison for each case that they share. Throws
/// InputError when they share none.
Result compare_saved(const Path& a, const Path& b);

}  // namespace infermeter
