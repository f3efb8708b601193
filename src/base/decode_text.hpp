#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace infermeter {

void append_utf8(std::string& out, uint32_t code);

/// A text file's bytes as UTF-8 with no byte-order mark. Reads UTF-16 too, as PowerShell and
/// Excel save it, and takes what is not valid UTF-8 for Windows-1252.
std::string decode_text(std::string_view bytes);

/// Throws InputError when brackets outside strings nest deeper than `limit` in JSON text.
void check_json_nesting(std::string_view text, int limit);

}  // namespace infermeter
