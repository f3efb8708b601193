#include "base/json_text.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/json.hpp"

namespace infermeter {

void JsonText::break_line() { text_.append(1, '\n').append(2 * levels_.size(), ' '); }

void JsonText::separate() {
  if (std::exchange(follows_key_, false) || levels_.empty()) return;
  Level& level = levels_.back();
  if (!std::exchange(level.is_empty, false)) text_ += ',';
  if (level.layout == Layout::indented) break_line();
}

void JsonText::begin(char opener, char closer, Layout layout) {
  separate();
  text_ += opener;
  levels_.push_back({closer, layout});
}

void JsonText::end() {
  const Level level = levels_.back();
  levels_.pop_back();
  if (level.layout == Layout::indented && !level.is_empty) break_line();
  text_ += level.closer;
}

void JsonText::key(std::string_view name) {
  string(name);
  text_ += ':';
  if (layout_ == Layout::indented) text_ += ' ';
  follows_key_ = true;
}

void JsonText::literal(std::string_view json) {
  separate();
  text_ += json;
}

void JsonText::integer(int64_t value) {
  const fmt::format_int digits(value);
  literal({digits.data(), digits.size()});
}

void JsonText::real(double value) {
  if (!std::isfinite(value)) return null();
  std::array<char, 32> room{};
  const std::string_view digits(room.data(), fmt::format_to(room.data(), FMT_COMPILE("{}"), value));
  literal(digits);
  if (std::ranges::none_of(digits, [](char c) { return c == '.' || c == 'e'; })) text_ += ".0";
}

void JsonText::string(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (!std::ranges::all_of(text, is_plain)) return literal(compact_json(text));
  separate();
  text_ += '"';
  text_ += text;
  text_ += '"';
}

}  // namespace infermeter
