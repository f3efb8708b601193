#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/blob.hpp"
#include "base/csv.hpp"
#include "inputs/dataset/plain_rows.hpp"

namespace infermeter {

/// How a file spells its numbers.
struct NumberStyle {
  bool decimal_point = true;
  bool decimal_comma = false;

  /// The cell with a decimal point, a plain minus sign, and 1 and 0 for `true` and `false`.
  std::string plain(const std::string& cell) const;
  std::optional<double> parse(const std::string& cell) const;
};

/// A CSV file of any size, mostly of numbers. Its first rows show the separator, the columns and
/// the header, if it has one; titles above that and blank columns are dropped.
class Table {
 public:
  using TitleTest = std::function<bool(const std::string&)>;

  /// `is_title` knows cells that mark a row as the header. With `starts_with_header`, a first row
  /// of 0, 1, 2, ... is one. Throws InputError.
  Table(Blob text, const TitleTest& is_title, bool starts_with_header = false);

  size_t columns() const { return places_.size(); }
  /// One for each column, or none.
  const std::vector<std::string>& titles() const { return titles_; }
  /// Whether the first row of data is 0, 1, 2, ..., and so could be the header that pandas writes.
  bool may_start_with_header() const;
  /// The column with that title, or that number from 1. Throws InputError.
  size_t find_column(const std::string& wanted) const;
  /// `column 3 ('width')`, for messages.
  std::string name_column(size_t column) const;
  const NumberStyle& style() const { return style_; }
  const std::vector<CsvRow>& first_rows() const { return first_rows_; }

  /// Goes through the rows of data. Throws InputError for one with too many cells, and Interrupted.
  void for_each_row(const std::function<void(const CsvRow&)>& action) const;
  /// The same, but that plain rows go to `take_plain` many at a time, with those columns as numbers
  /// and as texts. Any that it declines go to `action` too.
  void for_each_row(const std::vector<size_t>& numbers, const std::vector<size_t>& texts,
                    const std::function<bool(const PlainRows&)>& take_plain,
                    const std::function<void(const CsvRow&)>& action) const;
  /// Empty where the row is short.
  const std::string& cell(const CsvRow& row, size_t column) const;
  /// Throws InputError, naming the line, unless the cell holds a finite number.
  double number(const CsvRow& row, size_t column) const;
  /// Throws InputError, naming the line, if the row ends before that column.
  void check_reaches(const CsvRow& row, size_t column) const;
  /// These throw InputError, saying how to save the file, for text that is not UTF-8.
  void check_text(const CsvRow& row, size_t column) const;
  void check_titles() const;

 private:
  struct Position {
    size_t offset = 0;
    int64_t line = 1;
  };

  void find_columns(const CsvRow* header, size_t width);
  std::optional<PlainFormat> plain_format(const std::vector<size_t>& numbers,
                                          const std::vector<size_t>& texts) const;
  /// Reads rows until it is at or past `end`, and has read one of data.
  Position read_rows(Position start, size_t end,
                     const std::function<void(const CsvRow&)>& action) const;

  Blob text_;
  char separator_;  // a space for columns that are only spaced apart
  NumberStyle style_;
  std::vector<CsvRow> first_rows_;
  std::vector<size_t> places_;  // of the columns among a row's cells
  std::vector<size_t> blank_places_;
  std::vector<std::string> titles_;
};

}  // namespace infermeter
