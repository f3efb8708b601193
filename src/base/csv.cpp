#include "base/csv.hpp"

#include <algorithm>
#include <map>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr size_t longest_list = 1000;
constexpr size_t longest_quote = size_t{16} << 20U;
constexpr size_t sniffed_bytes = size_t{1} << 16U;
constexpr std::string_view no_break_space = "\u00A0";

// The right separator splits many rows into the same number of cells. Decimal commas would split
// them just as evenly, so they count for the separator that leaves them whole.
size_t regularity(std::string_view text, char separator) {
  std::map<size_t, size_t> cuts_by_width;
  size_t best = 0;
  CsvReader reader(text, separator);
  try {
    for (CsvRow row; reader.next(row);) {
      // In GBK and Shift JIS, a bar can be the second byte of a character.
      size_t cuts = separator == '|'
                        ? std::count_if(row.cells.begin(), row.cells.end() - 1, is_utf8)
                        : row.cells.size() - 1;
      if (cuts > 0) cuts += std::ranges::count_if(row.cells, has_decimal_comma);
      best = std::max(best, cuts_by_width[row.cells.size()] += cuts);
    }
  } catch (const InputError&) {
    return best;  // The sample may end inside a quote.
  }
  return best;
}

void drop_blank_columns(std::vector<CsvRow>& rows) {
  std::vector<bool> used;
  for (const CsvRow& row : rows) {
    used.resize(std::max(used.size(), row.cells.size()));
    for (size_t column = 0; column < row.cells.size(); ++column) {
      if (!row.cells[column].empty()) used[column] = true;
    }
  }
  for (CsvRow& row : rows) {
    std::vector<std::string> kept;
    for (size_t column = 0; column < row.cells.size(); ++column) {
      if (used[column]) kept.push_back(std::move(row.cells[column]));
    }
    row.cells = std::move(kept);
  }
}

}  // namespace

CsvReader::CsvReader(std::string_view text, char separator, int64_t first_line)
    : rest_(without_byte_order_mark(text)), separator_(separator), line_(first_line) {}

bool CsvReader::next(CsvRow& row) {
  row.cells.clear();
  while (row.cells.empty() && !rest_.empty()) {
    row.line = line_;
    do {
      const size_t length = number_length();
      length > 0 ? row.cells.emplace_back(rest_.substr(0, length)) : row.cells.emplace_back(cell());
      rest_.remove_prefix(length);
    } while (take(separator_));
    take_line_end();
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
  }
  return !row.cells.empty();
}

bool CsvReader::take(char c) {
  if (rest_.empty() || rest_.front() != c) return false;
  rest_.remove_prefix(1);
  return true;
}

bool CsvReader::take_line_end() {
  const bool has_return = take('\r');
  if (!take('\n') && !has_return) return false;
  ++line_;
  return true;
}

std::string CsvReader::quoted() {
  const int64_t first_line = line_;
  std::string text;
  while (!rest_.empty() && text.size() < longest_quote) {
    if (take_line_end()) {
      text += '\n';
      continue;
    }
    const char c = rest_.front();
    rest_.remove_prefix(1);
    if (c == '"' && !take('"')) return text;
    text += c;
  }
  throw InputError("line " + std::to_string(first_line) + " opens a quote that is never closed");
}

// The length of a bracketed list that starts the rest of the line, or 0.
size_t CsvReader::list_length() const {
  if (!rest_.starts_with('[') && !rest_.starts_with('(')) return 0;
  const size_t end = rest_.substr(0, longest_list).find_first_of("])\r\n");
  return end == std::string_view::npos || rest_[end] == '\r' || rest_[end] == '\n' ? 0 : end + 1;
}

// The length of the next cell if it has just digits, signs and points, as most in a data set do.
size_t CsvReader::number_length() const {
  size_t length = 0;
  for (const char c : rest_) {
    if (c < '-' || c > '9') return c == separator_ || c == '\n' ? length : 0;
    ++length;
  }
  return 0;
}

std::string CsvReader::cell() {
  while (rest_.starts_with(' ') || rest_.starts_with(no_break_space))
    rest_.remove_prefix(rest_.front() == ' ' ? 1 : no_break_space.size());
  std::string text = take('"') ? quoted() : "";
  size_t end = text.empty() ? list_length() : 0;
  while (end < rest_.size() && rest_[end] != separator_ && rest_[end] != '\n' && rest_[end] != '\r')
    ++end;
  text += rest_.substr(0, end);
  rest_.remove_prefix(end);
  const auto is_plain = [](unsigned char c) { return c > ' ' && c < 0x80; };
  if (std::ranges::all_of(text, is_plain)) return text;
  // Windows-1252 has one byte for a no-break space. Beside other text it could be part of anything.
  if (text.find_first_not_of("0123456789+-.,eE \xA0") == std::string::npos)
    std::ranges::replace(text, '\xA0', ' ');
  // Files that were joined have a byte-order mark where each began.
  return std::string(trim(replace_all(without_byte_order_mark(text), no_break_space, " ")));
}

char find_separator(std::string_view text) {
  return std::ranges::max({',', ';', '\t', '|'}, {}, [&](char separator) {
    return regularity(text.substr(0, sniffed_bytes), separator);
  });
}

bool has_decimal_comma(std::string_view cell) {
  return contains(cell, ",") && !cell.starts_with(',') && !cell.ends_with(',') &&
         parse_double(replace_all(cell, ",", "."));
}

std::vector<CsvRow> parse_csv(std::string_view bytes) {
  const std::string text = decode_text(bytes);
  CsvReader reader(text, find_separator(text));
  std::vector<CsvRow> rows;
  for (CsvRow row; reader.next(row);) rows.push_back(row);
  drop_blank_columns(rows);
  return rows;
}

CsvTable read_table_head(std::span<const CsvRow> rows, const RowTest& kind_of) {
  CsvTable table;
  size_t first = 0;
  for (RowKind kind = RowKind::note; first < rows.size() && kind != RowKind::header; ++first) {
    kind = kind_of(rows[first], table.header);
    if (kind == RowKind::data) break;
    if (kind != RowKind::note) table.header = rows[first];
  }
  table.rows.assign(rows.begin() + static_cast<ptrdiff_t>(first), rows.end());
  return table;
}

}  // namespace infermeter
