#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace infermeter {

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
bool contains(std::string_view text, std::string_view part);

/// The pieces between any of the separators, empty ones included.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// The number that the whole text spells, spaces around it aside.
std::optional<int64_t> parse_int(std::string_view text);
std::optional<double> parse_double(std::string_view text);

/// Text that is safe on a terminal or a page: control characters and broken UTF-8 become `\xNN`,
/// and those that turn the direction of writing or end a paragraph become `\uNNNN`.
std::string printable(std::string_view text);
/// The same for a whole document, whose line ends and tabs stay. Every character is escaped as
/// `\uNNNN`, so JSON keeps its meaning.
std::string printable_document(std::string_view text);
/// The columns that UTF-8 text takes on a terminal.
size_t text_width(std::string_view text);
/// Cuts the middle out of text that is wider than `width`.
std::string shorten(std::string_view text, size_t width);
/// Turns every run of white space into one space.
std::string one_line(std::string_view text);

/// `'name'`, shortened, for messages.
std::string quote(std::string_view name);
/// `'a', 'b' and 3 more`.
std::string quote_list(const std::vector<std::string>& names, size_t most = 8);
/// One word that a POSIX shell reads back unchanged.
std::string shell_quote(std::string_view word);

/// Three significant digits, without an exponent.
std::string format_figure(double value);
/// `1.23 us`, `45.6 ms` or `7.89 s`.
std::string format_ms(double ms);
/// `512 B`, `1.50 MB`. A megabyte is 2^20 bytes throughout the project.
std::string format_bytes(double bytes);
/// `950`, `12.3k`, `4.56M`, `7.89G`.
std::string format_count(double count);
/// `1 node`, `2 nodes`; `many` is for nouns that do not just take an s.
std::string plural(int64_t count, std::string_view one, std::string_view many = {});

inline constexpr double bytes_per_mb = 1024.0 * 1024.0;

}  // namespace infermeter
