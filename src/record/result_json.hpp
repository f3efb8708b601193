#pragma once

#include <string>
#include <string_view>

#include "base/files.hpp"
#include "record/record.hpp"

namespace infermeter {

inline constexpr int result_schema = 1;

/// The format of docs/results.md. Rows that have not started are left out.
std::string write_result_json(const Result& result);

/// Reads all but the comparisons, which are derived. Throws InputError, naming the field at fault.
Result parse_result_json(std::string_view text);
Result load_result(const Path& path);

}  // namespace infermeter
