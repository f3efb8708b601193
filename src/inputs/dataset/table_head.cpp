#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/dataset/names.hpp"
#include "inputs/dataset/table.hpp"

namespace infermeter {
namespace {

std::vector<CsvRow> leading_rows(std::string_view text, char separator) {
  constexpr size_t least_rows = 8;
  constexpr size_t most_rows = 200;
  constexpr size_t most_bytes = size_t{256} << 10U;
  CsvReader reader(text, separator);
  std::vector<CsvRow> rows;
  for (CsvRow row; rows.size() < most_rows && reader.next(row);) {
    rows.push_back(row);
    if (rows.size() >= least_rows && text.size() - reader.bytes_left() > most_bytes) break;
  }
  return rows;
}

// As in `0 cat`, `a.png cat` and `1.5 2.5 3.5`, but not `ankle boot`.
bool is_spaced(const CsvRow& row) {
  const std::string_view text = row.cells.front();
  return row.cells.size() == 1 && contains(text, " ") &&
         (parse_double(text.substr(0, text.find(' '))) ||
          has_image_extension(text.substr(0, text.find(' '))) ||
          parse_double(text.substr(text.rfind(' '))));
}

NumberStyle find_style(const std::vector<CsvRow>& rows, char separator) {
  int64_t points = 0;
  int64_t commas = 0;
  for (const CsvRow& row : rows) {
    for (const std::string& cell : row.cells) {
      if (contains(cell, ".") && parse_double(cell)) ++points;
      // Except beside semicolons, 1,234 could as well be a thousand and more.
      const bool is_clear = separator == ';' || cell.size() - cell.find(',') != 4 ||
                            cell.starts_with("0,") || cell.starts_with("-0,");
      if (is_clear && has_decimal_comma(cell)) ++commas;
    }
  }
  if (commas > points) return {.decimal_point = false, .decimal_comma = true};
  return {.decimal_comma = points == 0 && separator == ';'};
}

// pandas titles columns 0, 1, 2, ... when they have no names. Sorting or joining tables can
// reorder those, or start again from 0.
bool is_numbering(const CsvRow& row) {
  std::set<int64_t> numbers;
  for (const std::string& cell : row.cells) {
    if (!parse_int(cell) || cell != std::to_string(*parse_int(cell))) return false;
    numbers.insert(*parse_int(cell));
  }
  return *numbers.begin() == 0 && *numbers.rbegin() == std::ssize(numbers) - 1 &&
         numbers.size() + (numbers.size() > 1 ? 1 : 0) >= row.cells.size();
}

// Tells the rows of data from the header and the titles above them.
class Sorter {
 public:
  Sorter(std::span<const CsvRow> rows, const NumberStyle& style) : rows_(rows), style_(style) {
    std::vector<const CsvRow*> data;
    for (const CsvRow& row : rows) {
      if (count_numbers(row) > 0) data.push_back(&row);
    }
    // Rows with no number are data too in a file of text, where they are most of it.
    if (data.size() * 2 < rows.size() && count_numbers(rows.back()) == 0) {
      data.clear();
      for (const CsvRow& row : rows) data.push_back(&row);
      std::ranges::reverse(data);
    }
    std::map<size_t, size_t> by_width;
    for (const CsvRow* row : data) ++by_width[row->cells.size()];
    const auto popularity = [&](const CsvRow* row) { return by_width[row->cells.size()]; };
    lead_of_numbers_.resize(std::ranges::max(data, {}, popularity)->cells.size());
    for (const CsvRow* row : data) {
      for (size_t at = 0; at < width() && row->cells.size() == width(); ++at)
        lead_of_numbers_[at] += style.parse(row->cells[at]) ? 1 : -1;
    }
  }

  size_t width() const { return lead_of_numbers_.size(); }

  bool has_known_title(size_t index, const Table::TitleTest& is_title) const {
    const auto& cells = rows_[index].cells;
    for (size_t at = 0; at < cells.size(); ++at) {
      const auto repeats = [&](const CsvRow& row) {
        return at < row.cells.size() && row.cells[at] == cells[at];
      };
      if (style_.parse(cells[at]) || !is_title(cells[at])) continue;
      // Among numbers, an `x` is more likely a slip. A class may be called `y`, and comes again.
      if (cells[at].size() == 1 && count_numbers(rows_[index]) > 0) continue;
      if (holds_numbers(at) || std::ranges::none_of(rows_.subspan(index + 1), repeats)) return true;
    }
    return false;
  }

  // A title can read like a header, but the real one follows before any data does.
  bool is_above_header(size_t index, const Table::TitleTest& is_title) const {
    const auto is_word = [&](const std::string& cell) { return cell.size() > 1 && is_title(cell); };
    for (size_t next = index + 1; next < rows_.size(); ++next) {
      const CsvRow& row = rows_[next];
      if (row.cells.size() < width() && count_numbers(row) == 0) continue;
      return next + 1 < rows_.size() && (count_numbers(row) == 0 || is_above_data(next)) &&
             has_known_title(next, is_word);
    }
    return false;
  }

  bool is_above_data(size_t index) const {
    const CsvRow& row = rows_[index];
    const int64_t numbers = count_numbers(row);
    if (row.cells.size() != width() && row.filled() >= 2 * numbers) return true;
    return count_misplaced_words(row) > numbers || numbers_its_columns(index) ||
           (is_numbering(row) && stands_out(index));
  }

  int64_t count_numbers(const CsvRow& row) const {
    return std::ranges::count_if(
        row.cells, [&](const std::string& cell) { return style_.parse(cell).has_value(); });
  }

  int64_t count_misplaced_words(const CsvRow& row) const {
    // A row with gaps is a sample to complain of, not a header to pass over.
    constexpr auto gaps =
        std::to_array<std::string_view>({"", "?", "na", "n/a", "#n/a", "none", "null"});
    int64_t words = 0;
    for (size_t at = 0; at < row.cells.size(); ++at)
      words += holds_numbers(at) && !has(gaps, lower(row.cells[at])) && !style_.parse(row.cells[at])
                   ? 1
                   : 0;
    return words;
  }

 private:
  bool holds_numbers(size_t place) const { return place < width() && lead_of_numbers_[place] > 0; }

  // Whether this row alone has a plain integer in some column.
  bool stands_out(size_t index) const {
    constexpr size_t least_below = 3;
    const auto below = rows_.subspan(index + 1);
    for (size_t at = 0; at < rows_[index].cells.size() && below.size() >= least_below; ++at) {
      const auto differs = [&](const CsvRow& row) {
        return at < row.cells.size() && !parse_int(row.cells[at]);
      };
      if (std::ranges::all_of(below, differs)) return true;
    }
    return false;
  }

  // The numbers 0, 1, 2, ... beside other titles, or too many of them for chance.
  bool numbers_its_columns(size_t index) const {
    int64_t next = 0;
    for (const std::string& cell : rows_[index].cells) {
      if (style_.parse(cell) && cell != std::to_string(next++)) return false;
    }
    if (next == 0 || index + 1 == rows_.size()) return false;
    const auto& below = rows_[index + 1].cells;
    if (rows_[index].cells.front().empty() && !below.front().empty()) return true;
    const bool has_fractions = std::ranges::any_of(
        below, [&](const std::string& cell) { return !parse_int(cell) && style_.parse(cell); });
    const int64_t enough = has_fractions || count_misplaced_words(rows_[index]) > 0 ? 4 : 8;
    return next >= enough && below.front() != std::to_string(next);
  }

  std::span<const CsvRow> rows_;
  NumberStyle style_;
  std::vector<int64_t> lead_of_numbers_;  // over other cells, by column
};

// NumPy writes its header as a comment.
void uncomment(CsvRow& row, char separator) {
  std::string& first = row.cells.front();
  if (first == "#" && separator == ' ' && row.cells.size() > 1) {
    row.cells.erase(row.cells.begin());
  } else if (first.starts_with("# ")) {
    first.erase(0, 2);
  }
}

// In GBK and Shift JIS, a bar can be the second byte of a character.
void rejoin_characters(CsvRow& row, size_t width) {
  const auto ends_in_half = [](std::string_view cell) {
    size_t at = 0;
    while (at < cell.size()) at += static_cast<unsigned char>(cell[at]) < 0x80 ? 1 : 2;
    return at > cell.size() && !is_utf8(cell);
  };
  while (row.cells.size() > width) {
    const auto cut = std::find_if(row.cells.begin(), row.cells.end() - 1, ends_in_half);
    if (cut + 1 == row.cells.end()) return;
    *cut += "|" + *(cut + 1);
    row.cells.erase(cut + 1);
  }
}

}  // namespace

bool Table::may_start_with_header() const {
  const CsvRow& first = first_rows_.front();
  if (!titles_.empty() || first_rows_.size() < 2 || !is_numbering(first) ||
      first.cells.front() != "0")
    return false;
  return columns() == 1 || std::ranges::count(first_rows_, first.cells, &CsvRow::cells) == 1;
}

Table::Table(Blob text, const TitleTest& is_title, bool starts_with_header)
    : text_(std::move(text)), separator_(find_separator(text_.view())) {
  constexpr const char* no_data = "it holds no samples: it has no rows of data";
  std::vector<CsvRow> rows = leading_rows(text_.view(), separator_);
  if (rows.empty()) throw InputError(no_data);
  if (2 * std::ranges::count_if(rows, is_spaced) >= std::ssize(rows) && is_spaced(rows.back())) {
    separator_ = ' ';
    rows = leading_rows(text_.view(), separator_);
  }
  for (CsvRow& row : rows) uncomment(row, separator_);
  style_ = find_style(rows, separator_);
  const Sorter sorter(rows, style_);
  const size_t width = sorter.width();
  for (CsvRow& row : rows) {
    if (separator_ == '|') rejoin_characters(row, width);
  }
  auto [header, data] = read_table_head(rows, [&](const CsvRow& row, const auto& likeliest) {
    const auto index = static_cast<size_t>(&row - rows.data());
    const bool is_full = row.cells.size() >= width;
    if (is_full && sorter.has_known_title(index, is_title))
      return sorter.is_above_header(index, is_title) ? RowKind::note : RowKind::header;
    if (starts_with_header && is_full && is_numbering(row)) return RowKind::header;
    // Below a header, a row with any number is data, however bad.
    if (!sorter.is_above_data(index) || (likeliest && sorter.count_numbers(row) > 0))
      return RowKind::data;
    const bool is_wide = 2 * row.filled() > static_cast<int64_t>(width);
    return is_wide || (is_full && width > 1) ? RowKind::likely_header : RowKind::note;
  });
  if (data.empty()) throw InputError(no_data);
  if (header && header->cells.size() < width) {
    const auto wide =
        std::ranges::find(data, width, [](const CsvRow& row) { return row.cells.size(); });
    throw InputError(fmt::format(
        "line {} has {} cells, but the header on line {} has {}; give each column a title",
        (wide == data.end() ? data.front() : *wide).line, width, header->line,
        header->cells.size()));
  }
  if (header && sorter.count_numbers(data.front()) == 0 &&
      sorter.count_misplaced_words(data.front()) > 1) {
    throw InputError(fmt::format(
        "lines {} and {} both read like a header; delete the one that is a title or holds units",
        header->line, data.front().line));
  }
  first_rows_ = std::move(data);
  find_columns(header ? &*header : nullptr, header ? header->cells.size() : width);
}

}  // namespace infermeter
