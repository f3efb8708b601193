#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <initializer_list>

namespace infermeter {
namespace {

constexpr std::string_view white_space = " \t\r\n\f\v";

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

// The length of the printable UTF-8 character that starts the text, or 0.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t length = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : 4);
  if (text.size() < length || !std::ranges::all_of(text.substr(1, length - 1), is_continuation)) {
    return 0;
  }
  const bool is_c1_control = lead == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0;
  return is_c1_control ? 0 : length;
}

// The byte offset of a character in UTF-8 text.
size_t offset_of(std::string_view text, size_t character) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (!is_continuation(text[at]) && character-- == 0) return at;
  }
  return text.size();
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number value{};
  const char* first = std::to_address(text.begin());
  const char* last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(first, last, value);
  if (error != std::errc{} || end != last) return std::nullopt;
  return value;
}

std::string with_unit(double value, double step, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) value /= step;
  return format_figure(value) + *unit;
}

}  // namespace

std::string_view trim(std::string_view text) {
  const size_t first = text.find_first_not_of(white_space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(white_space) - first + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  while (true) {
    const size_t end = text.find_first_of(separators);
    parts.emplace_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) result += separator;
    result += parts[i];
  }
  return result;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::optional<int64_t> parse_int(std::string_view text) { return parse_number<int64_t>(text); }
std::optional<double> parse_double(std::string_view text) { return parse_number<double>(text); }

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    if (length == 0) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    result += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

size_t text_width(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, is_continuation));
}

std::string shorten(std::string_view text, size_t width) {
  const size_t full = text_width(text);
  if (full <= width || width < 4) return std::string(text);
  const size_t head = (width - 2) / 2;
  const size_t tail = width - 2 - head;
  return fmt::format("{}..{}", text.substr(0, offset_of(text, head)),
                     text.substr(offset_of(text, full - tail)));
}

std::string one_line(std::string_view text) {
  auto words = split(text, white_space);
  std::erase(words, "");
  return join(words, " ");
}

std::string quote(std::string_view name) { return "'" + shorten(printable(name), 200) + "'"; }

std::string quote_list(const std::vector<std::string>& names, size_t most) {
  if (names.empty()) return "none";
  std::vector<std::string> shown;
  for (size_t i = 0; i < std::min(names.size(), most); ++i) shown.push_back(quote(names[i]));
  const std::string list = join(shown, ", ");
  return names.size() <= most ? list : fmt::format("{} and {} more", list, names.size() - most);
}

std::string shell_quote(std::string_view word) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_-+=.,:/%@", {&c, 1});
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  return "'" + replace_all(word, "'", "'\\''") + "'";
}

std::string format_figure(double value) {
  if (value == 0 || !std::isfinite(value)) return fmt::format("{}", value);
  // The factor looks ahead to the rounding, so that 9.996 prints as 10.0 and not as 10.00.
  const int digits = static_cast<int>(std::floor(std::log10(std::abs(value) * 1.0005))) + 1;
  return fmt::format("{:.{}f}", value, std::clamp(3 - digits, 0, 9));
}

std::string format_ms(double ms) { return with_unit(ms * 1000, 1000, {" us", " ms", " s"}); }

std::string format_bytes(double bytes) {
  if (bytes < 1000) return fmt::format("{:.0f} B", bytes);
  return with_unit(bytes, 1024, {" B", " kB", " MB", " GB", " TB"});
}

std::string format_count(double count) {
  if (count < 1000 && count == std::floor(count)) return fmt::format("{:.0f}", count);
  return with_unit(count, 1000, {"", "k", "M", "G", "T"});
}

std::string plural(int64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

}  // namespace infermeter
