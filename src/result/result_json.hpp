#pragma once

#include <string>
#include <string_view>

#include "base/files.hpp"
#include "result/record.hpp"

namespace infermeter {

inline constexpr int result_schema = 1;

/// The format of docs/results.md. Rows that have not started are left out.
std::string write_result_json(const Result& result);

/// One entry of `results` on a line of its own. `more` entries follow for the same request.
std::string write_stream_line(const Record& record, size_t more);

/// The text as a saved result holds it: with U+FFFD in place of what is not UTF-8.
std::string as_saved(const std::string& text);

/// Throws InputError, naming the field at fault.
Result parse_result_json(std::string_view text);
Result load_result(const Path& path);

}  // namespace infermeter
