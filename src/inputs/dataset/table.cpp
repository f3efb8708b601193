#include "inputs/dataset/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <future>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr size_t table_piece_bytes = size_t{512} << 10U;

// The end of the line in which a piece from `start` would end.
size_t end_of_piece(std::string_view text, size_t start) {
  const size_t end = text.find_first_of("\r\n", start + table_piece_bytes);
  if (end == std::string_view::npos) return text.size();
  return end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
}

}  // namespace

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

Table::Position Table::read_rows(Position start, size_t end,
                                 const std::function<void(const CsvRow&)>& action) const {
  CsvReader reader(text_.view().substr(start.offset), separator_, start.line);
  const auto offset = [&] { return text_.size() - reader.bytes_left(); };
  for (CsvRow row; (offset() < end || row.line < first_rows_.front().line) && reader.next(row);) {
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
  }
  return {offset(), reader.line()};
}

std::optional<PlainFormat> Table::plain_format(const std::vector<size_t>& numbers,
                                               const std::vector<size_t>& texts) const {
  PlainFormat format{
      separator_, style_.decimal_comma ? ',' : '.', {}, numbers.size(), texts.size()};
  if (format.decimal_mark == separator_ || numbers.size() + texts.size() == 0) return std::nullopt;
  format.cells.resize(places_.back() + 1);
  for (const size_t place : places_) format.cells[place].kind = PlainFormat::Kind::ignored;
  for (size_t slot = 0; slot < numbers.size(); ++slot)
    format.cells[places_[numbers[slot]]] = {PlainFormat::Kind::number, slot};
  for (size_t slot = 0; slot < texts.size(); ++slot) {
    PlainFormat::Cell& cell = format.cells[places_[texts[slot]]];
    if (cell.kind != PlainFormat::Kind::ignored) return std::nullopt;
    cell = {PlainFormat::Kind::text, slot};
  }
  return format;
}

// Pieces are read ahead on a guess that each starts a row. A quote that spans lines can make that
// wrong, but only in a piece that is not plain, after which the guess is checked.
void Table::for_each_row(const std::vector<size_t>& numbers, const std::vector<size_t>& texts,
                         const std::function<bool(const PlainRows&)>& take_plain,
                         const std::function<void(const CsvRow&)>& action) const {
  const std::optional<PlainFormat> format = plain_format(numbers, texts);
  const std::string_view text = text_.view();
  std::deque<std::pair<size_t, std::future<std::optional<PlainRows>>>> ahead;  // with their ends
  ProgressReport progress;
  for (Position at = read_rows({}, 0, action); at.offset < text.size();) {
    for (size_t start = ahead.empty() ? at.offset : ahead.back().first;
         start < text.size() && std::ssize(ahead) <= helper_threads(); start = ahead.back().first) {
      const std::string_view piece = text.substr(start, end_of_piece(text, start) - start);
      const auto read = [&format, piece] {
        return format ? read_plain_rows(piece, *format) : std::nullopt;
      };
      ahead.emplace_back(start + piece.size(),
                         std::async(format ? std::launch::async : std::launch::deferred, read));
    }
    const size_t end = ahead.front().first;
    std::optional<PlainRows> rows = ahead.front().second.get();
    ahead.pop_front();
    if (rows) rows->first_line = at.line;
    at = rows && take_plain(*rows) ? Position{end, at.line + rows->count}
                                   : read_rows(at, end, action);
    if (at.offset != end) ahead.clear();
    text_.release_behind(at.offset);
    throw_if_interrupted();
    if (at.offset < text.size())
      progress.say("reading the table", share_done(at.offset, text.size()));
  }
  text_.release_pages();
}

void Table::for_each_row(const std::function<void(const CsvRow&)>& action) const {
  for_each_row({}, {}, nullptr, action);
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
