#include "row.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter::can {
namespace {

constexpr uint32_t largest_id = 0x1FFFFFFF;  // an extended identifier has 29 bits

// Digits and letters come at random, so a table is far quicker than tests of their ranges.
constexpr uint8_t no_digit = 16;
constexpr auto hex_digits = [] {
  std::array<uint8_t, 256> digits{};
  digits.fill(no_digit);
  for (uint8_t value = 0; value < no_digit; ++value)
    digits["0123456789abcdef"[value]] = digits["0123456789ABCDEF"[value]] = value;
  return digits;
}();

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool is_separator(char c) { return c == ',' || c == ';' || c == '|'; }
bool is_padding(char c) { return is_blank(c) || is_separator(c) || c == '"'; }

// It is what stands before the last cell. The first comma may be the decimal one of the time.
char find_separator(std::string_view line) {
  while (!line.empty() && is_padding(line.back())) line.remove_suffix(1);
  while (!line.empty() && !is_separator(line.back()) && line.back() != '\t') line.remove_suffix(1);
  if (line.empty()) return ',';
  while (!line.empty() && is_blank(line.back())) line.remove_suffix(1);
  return !line.empty() && is_separator(line.back()) ? line.back() : '\t';
}

std::string_view unwrap(std::string_view cell) {
  while (!cell.empty() && is_blank(cell.front())) cell.remove_prefix(1);
  while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
  const bool quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
  return quoted ? trim(cell.substr(1, cell.size() - 2)) : cell;
}

std::optional<uint32_t> parse_hex(std::string_view text, uint32_t largest) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  if (text.empty()) return {};
  uint64_t value = 0;
  for (const unsigned char c : text) {
    const uint8_t digit = hex_digits[c];
    value = value << 4U | digit;
    if (digit == no_digit || value > largest) return {};
  }
  return value;
}

// No command uses the time's value, so any way to write a number or a clock's reading will do.
bool is_time(std::string_view text) {
  const auto belongs = [](char c) {
    return is_digit(c) || c == '.' || contains(",:+-eE ", {&c, 1});
  };
  return std::ranges::any_of(text, is_digit) && std::ranges::all_of(text, belongs);
}

[[noreturn]] void refuse(std::string_view field, const Cell& cell, std::string_view wanted) {
  throw InputError(
      fmt::format("{} is {}; it must be {}", field, quote(shorten(cell.value, 40)), wanted));
}

bool parse_flag(const Cell& cell) {
  if (cell.value == "T" || cell.value == "t") return true;
  if (cell.value == "R" || cell.value == "r") return false;
  refuse("the last cell", cell, "R (regular) or T (injected)");
}

}  // namespace

void split_cells(std::string_view line, std::vector<Cell>& cells) {
  cells.clear();
  const char separator = find_separator(line);
  for (size_t start = 0, end = 0; start < line.size(); start = ++end) {
    for (bool quoted = false; end < line.size() && (quoted || line[end] != separator); ++end) {
      if (line[end] == '"') quoted = !quoted;
    }
    cells.emplace_back(unwrap(line.substr(start, end - start)), line.substr(start));
  }
  while (!cells.empty() && cells.back().value.empty()) cells.pop_back();
  while (cells.size() > 2 && cells.end()[-2].value.empty()) cells.erase(cells.end() - 2);
}

Row parse_row(const std::vector<Cell>& cells, Layout layout) {
  const std::span frame = std::span(cells).subspan(layout == Layout::timed ? 1 : 0);
  if (frame.size() < 3) {
    throw InputError(fmt::format("it has {}; a row is [time,]ID,length,bytes,R or T",
                                 plural(std::ssize(cells), "cell")));
  }
  Row row{.text = frame.front().rest, .injected = parse_flag(frame.back())};
  if (layout == Layout::timed && !is_time(cells[0].value)) refuse("the time", cells[0], "a number");
  if (!parse_hex(frame[0].value, largest_id)) {
    refuse("the ID", frame[0], "hexadecimal, up to 1fffffff");
  }
  const auto length = parse_hex(frame[1].value, row.payload.size());
  if (!length) refuse("the length", frame[1], "from 0 to 8");
  const std::span bytes = frame.subspan(2, frame.size() - 3);
  if (bytes.size() != *length) {
    throw InputError(fmt::format("the length is {}, but the row has {}", *length,
                                 plural(std::ssize(bytes), "byte")));
  }
  for (size_t index = 0; index < bytes.size(); ++index) {
    const auto byte = parse_hex(bytes[index].value, 0xFF);
    if (!byte) refuse(fmt::format("byte {}", index + 1), bytes[index], "hexadecimal, 00 to ff");
    row.payload[index] = static_cast<uint8_t>(*byte);
  }
  return row;
}

bool fits(const std::vector<Cell>& cells, Layout layout) {
  try {
    parse_row(cells, layout);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

Layout likely_layout(const std::vector<Cell>& cells) {
  // An ID is written wider than a length.
  const bool wide_second = cells.size() > 1 && cells[1].value.size() > 2;
  return wide_second || contains(cells[0].value, ".") ? Layout::timed : Layout::untimed;
}

}  // namespace infermeter::can
