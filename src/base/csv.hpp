#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace infermeter {

struct CsvRow {
  int64_t line = 0;                ///< where it starts, from 1
  std::vector<std::string> cells;  ///< trimmed, and without the empty ones at the end

  int64_t filled() const { return std::ssize(cells) - std::ranges::count(cells, ""); }
};

/// Splits text into rows, one at a time. Lines can have any ending. Cells keep their bytes,
/// which need not be UTF-8.
class CsvReader {
 public:
  CsvReader(std::string_view text, char separator, int64_t first_line = 1);

  /// Reads the next row that is not blank; false at the end. Throws InputError for a quote that is
  /// never closed.
  bool next(CsvRow& row);
  size_t bytes_left() const { return rest_.size(); }
  /// The line on which those start.
  int64_t line() const { return line_; }

 private:
  bool take(char c);
  bool take_line_end();
  std::string quoted();
  size_t list_length() const;
  size_t number_length() const;
  std::string cell();

  std::string_view rest_;
  char separator_;
  int64_t line_;
};

/// The comma, semicolon, tab or bar that lies between the cells at the start of the text.
char find_separator(std::string_view text);
/// Whether the cell is a number such as `-1,5`.
bool has_decimal_comma(std::string_view cell);

/// Reads a table as people save it: through decode_text, with any line ending,
/// and with commas, semicolons, tabs or bars between cells. A bracketed list is one cell, quoted or
/// not. Blank rows and columns are dropped. Throws InputError for a quote that is never closed.
std::vector<CsvRow> parse_csv(std::string_view bytes);

struct CsvTable {
  std::optional<CsvRow> header;
  std::vector<CsvRow> rows;  ///< of data
};

enum class RowKind {
  note,
  likely_header,  ///< unless another one follows before the data
  header,
  data,
};
using RowTest = std::function<RowKind(const CsvRow& row, const std::optional<CsvRow>& header)>;

/// Finds the header among the titles and notes that can stand above the data. `kind_of` is asked
/// about each row until the data starts, and is given the likeliest header so far.
CsvTable read_table_head(std::span<const CsvRow> rows, const RowTest& kind_of);

}  // namespace infermeter
