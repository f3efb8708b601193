#include "base/text.hpp"

#include <fmt/ranges.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cwchar>
#include <initializer_list>

namespace infermeter {
namespace {

constexpr std::string_view white_space = " \t\r\n\f\v";

struct Character {
  size_t length = 1;
  std::optional<char32_t> code{};
};

// Controls, the marks, overrides and isolates of direction, and the separators of lines. Joiners
// are not among them, since some scripts are written with those.
constexpr auto unprintable_ranges =
    std::to_array<std::pair<char32_t, char32_t>>({{0, 0x1F},
                                                  {0x7F, 0x9F},
                                                  {0x61C, 0x61C},
                                                  {0x200E, 0x200F},
                                                  {0x2028, 0x202E},
                                                  {0x2066, 0x206F}});

bool is_printable(char32_t code) {
  return std::ranges::none_of(unprintable_ranges, [&](const auto& range) {
    return range.first <= code && code <= range.second;
  });
}

// A byte that starts no valid character counts as one by itself.
Character first_character(std::string_view text) {
  const std::string_view head = text.substr(0, 4);
  if (utf8::find_invalid(head) == 0) return {};
  const auto* end = head.begin();
  const char32_t code = utf8::unchecked::next(end);
  return {static_cast<size_t>(end - head.begin()), code};
}

std::string escape_unprintable(std::string_view text, bool is_document) {
  const auto is_plain = [&](char c) {
    return (c >= ' ' && c <= '~') || (is_document && (c == '\n' || c == '\t'));
  };
  std::string result;
  while (true) {
    const auto plain = static_cast<size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
    result += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) return result;
    const auto [length, code] = first_character(text);
    if (code && is_printable(*code)) {
      result += text.substr(0, length);
    } else if (code && (is_document || *code > 0xFF)) {
      result += fmt::format("\\u{:04x}", static_cast<uint32_t>(*code));
    } else {
      for (const char byte : text.substr(0, length))
        result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
    text.remove_prefix(length);
  }
}

// As terminals count them: 2 for East Asian scripts and emoji, and 0 for combining marks. The C
// library has the table, and a worker is built without any other that does.
size_t columns_of(const Character& character) {
  if (!character.code || *character.code < 0x80) return 1;
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(unicode);
  const int columns = wcwidth(static_cast<wchar_t>(*character.code));
  uselocale(before);
  // One that is newer than the table is most likely an emoji.
  return columns < 0 ? 2 : static_cast<size_t>(columns);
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
  return fmt::to_string(fmt::join(parts, separator));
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

std::string printable(std::string_view text) { return escape_unprintable(text, false); }
std::string printable_document(std::string_view text) { return escape_unprintable(text, true); }

size_t text_width(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return text.size();
  size_t width = 0;
  while (!text.empty()) {
    const Character character = first_character(text);
    width += columns_of(character);
    text.remove_prefix(character.length);
  }
  return width;
}

std::string shorten(std::string_view text, size_t width) {
  const size_t full = text_width(text);
  if (full <= width || width < 4) return std::string(text);
  const size_t head = (width - 2) / 2;
  const size_t tail = width - 2 - head;
  size_t head_end = 0;
  size_t at = 0;
  for (size_t used = 0; at < text.size();) {
    const Character character = first_character(text.substr(at));
    const size_t columns = columns_of(character);
    // A combining mark goes the way of the character before it.
    if (columns > 0 && full - used <= tail) break;
    used += columns;
    at += character.length;
    if (used <= head) head_end = at;
  }
  return fmt::format("{}..{}", text.substr(0, head_end), text.substr(at));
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
