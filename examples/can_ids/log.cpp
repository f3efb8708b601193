#include "log.hpp"

#include <fmt/format.h>

#include "base/error.hpp"

namespace infermeter::can {
namespace {

constexpr size_t voting_rows = 100;

}  // namespace

// One row can fit both layouts: `0130,2,01,ff,R` is also time 130, ID 2 and one byte. A damaged
// row can fit the wrong one alone. So the first rows vote, and the result holds for the whole log.
Log::Log(const Path& path) : lines_(path) {
  int votes_for_time = 0;
  while (first_lines_.size() < voting_rows) {
    const auto text = split_next_line();
    if (!text) break;
    if (first_lines_.empty()) layout_ = likely_layout(cells_);
    if (fits(cells_, Layout::timed)) ++votes_for_time;
    if (fits(cells_, Layout::untimed)) --votes_for_time;
    first_lines_.push_back({lines_.number(), std::string(*text)});
  }
  if (first_lines_.empty()) throw InputError(name() + " has no rows; name a CAN log");
  if (votes_for_time != 0) layout_ = votes_for_time > 0 ? Layout::timed : Layout::untimed;
}

std::optional<Row> Log::next() {
  if (first_lines_given_ < first_lines_.size()) {
    const Line& line = first_lines_[first_lines_given_++];
    split_cells(line.text, cells_);
    return parse(line.number);
  }
  if (!split_next_line()) return std::nullopt;
  return parse(lines_.number());
}

std::optional<std::string_view> Log::split_next_line() {
  while (const auto line = lines_.next()) {
    if (lines_.number() == 1 && line->starts_with("sep=")) continue;  // a hint for Excel
    split_cells(*line, cells_);
    if (!cells_.empty()) return line;
  }
  return std::nullopt;
}

Row Log::parse(int64_t line) const {
  try {
    return parse_row(cells_, layout_);
  } catch (const InputError& error) {
    std::string_view hint;
    if (layout_ == Layout::timed && fits(cells_, Layout::untimed)) {
      hint = " (the other rows have a time column)";
    } else if (layout_ == Layout::untimed && fits(cells_, Layout::timed)) {
      hint = " (the other rows have no time column)";
    } else if (line == first_lines_.front().number && !cells_.front().value.empty() &&
               cells_.front().value.find_first_of("0123456789") == std::string_view::npos) {
      hint = " (a log has no header, so remove it if this is one)";
    }
    throw InputError(fmt::format("{}, line {}: {}{}", name(), line, error.what(), hint));
  }
}

}  // namespace infermeter::can
