#include "inputs/dataset/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"

namespace infermeter {

std::string NumberStyle::plain(const std::string& cell) const {
  const std::string word = lower(cell);
  if (word == "true" || word == "false") return word == "true" ? "1" : "0";
  const std::string text = replace_all(cell, "\u2212", "-");
  return decimal_comma ? replace_all(text, ",", ".") : text;
}

std::optional<double> NumberStyle::parse(const std::string& cell) const {
  if (!decimal_point && contains(cell, ".")) return std::nullopt;
  const auto value = parse_double(cell);
  return value ? value : parse_double(plain(cell));
}

void Table::find_columns(const CsvRow* header, size_t width) {
  for (size_t place = 0; place < width; ++place) {
    const auto fills = [&](const CsvRow& row) {
      return place < row.cells.size() && !row.cells[place].empty();
    };
    const bool is_used =
        (header != nullptr && fills(*header)) || std::ranges::any_of(first_rows_, fills);
    (is_used ? places_ : blank_places_).push_back(place);
    if (is_used && header != nullptr) titles_.push_back(header->cells[place]);
  }
  if (places_.empty()) throw InputError("it holds no samples: its columns are blank");
}

size_t Table::find_column(const std::string& wanted) const {
  auto titled = std::ranges::find(titles_, wanted);
  if (titled == titles_.end()) titled = std::ranges::find(titles_, lower(trim(wanted)), lower);
  if (titled != titles_.end()) return titled - titles_.begin();
  const int64_t number = parse_int(wanted).value_or(0);
  if (number >= 1 && number <= std::ssize(places_)) return number - 1;
  check_titles();
  throw InputError(fmt::format("it has no column {}; give --label-column a number from 1 to {}{}",
                               quote(wanted), columns(),
                               titles_.empty() ? "" : ", or one of " + quote_list(titles_)));
}

std::string Table::name_column(size_t column) const {
  const bool has_title = !titles_.empty() && !titles_[column].empty();
  return fmt::format("column {}{}", column + 1,
                     has_title ? " (" + quote(titles_[column]) + ")" : "");
}

void Table::for_each_row(const std::function<void(const CsvRow&)>& action) const {
  constexpr size_t bytes_between_releases = size_t{2} << 20U;
  CsvReader reader(text_.view(), separator_);
  size_t left_at_release = text_.size();
  for (CsvRow row; reader.next(row);) {
    if (row.line < first_rows_.front().line) continue;
    const auto is_filled = [&](size_t at) {
      return at < row.cells.size() && !row.cells[at].empty();
    };
    if (row.cells.size() > columns() + blank_places_.size() ||
        std::ranges::any_of(blank_places_, is_filled)) {
      throw InputError(fmt::format("line {} has a value outside the table's {}; correct that row",
                                   row.line, plural(std::ssize(places_), "column")));
    }
    action(row);
    if (left_at_release - reader.bytes_left() < bytes_between_releases) continue;
    left_at_release = reader.bytes_left();
    text_.release_pages();
    throw_if_interrupted();
  }
  text_.release_pages();
}

const std::string& Table::cell(const CsvRow& row, size_t column) const {
  static const std::string blank;
  return places_[column] < row.cells.size() ? row.cells[places_[column]] : blank;
}

void Table::check_reaches(const CsvRow& row, size_t column) const {
  if (places_[column] < row.cells.size()) return;
  throw InputError(fmt::format("line {} has {}, but the table has {}; correct that row", row.line,
                               plural(row.filled(), "value"),
                               plural(std::ssize(places_), "column")));
}

void Table::check_text(const CsvRow& row, size_t column) const {
  if (!is_utf8(cell(row, column)))
    check_utf8(cell(row, column), fmt::format("on line {}, the text", row.line));
}

void Table::check_titles() const {
  for (const std::string& title : titles_) check_utf8(title, "the title");
}

double Table::number(const CsvRow& row, size_t column) const {
  const std::string& text = cell(row, column);
  const auto value = style_.parse(text);
  if (value && std::isfinite(*value)) return *value;
  check_reaches(row, column);
  check_text(row, column);
  std::string fault = text.empty() ? "no value" : quote(text) + ", which is not a number,";
  if (value) fault = std::isnan(*value) ? "NaN" : "infinity";
  if (!value && (parse_double(text) || has_decimal_comma(text)))
    fault = quote(text) + ", whose point or comma is not the file's decimal mark,";
  throw InputError(
      fmt::format("line {} has {} in {}; correct that row", row.line, fault, name_column(column)));
}

}  // namespace infermeter
