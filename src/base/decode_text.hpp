#pragma once

#include <string>
#include <string_view>

namespace infermeter {

std::string_view without_byte_order_mark(std::string_view text);
/// Whether the bytes start with the byte-order mark of UTF-16, as PowerShell and Excel save it.
bool is_utf16(std::string_view bytes);
/// A text file's bytes with no byte-order mark, and UTF-16 as UTF-8. No other encoding is guessed:
/// its bytes stay, so its numbers read, and whoever needs its text calls `check_utf8`. Throws
/// InputError for broken UTF-16.
std::string decode_text(std::string_view bytes);
/// From characters in this machine's byte order. Throws InputError for one that Unicode lacks.
std::string from_utf32(std::string_view bytes);

bool is_utf8(std::string_view text);
/// What follows the text in a message, where it is not UTF-8.
inline constexpr std::string_view not_utf8 =
    "is not UTF-8; save the file as UTF-8, which is \"CSV UTF-8\" in Excel";
/// Throws InputError, which calls the text `what` and says how to save its file, unless it is
/// UTF-8.
void check_utf8(std::string_view text, std::string_view what);

/// The same for a whole file, naming the first line at fault.
void check_utf8_lines(std::string_view text);

/// Throws InputError when brackets outside strings nest deeper than `limit` in JSON text.
void check_json_nesting(std::string_view text, int limit);

}  // namespace infermeter
