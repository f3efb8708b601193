#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace infermeter {

// Nearly all the rows of a large table hold bare numbers and simple words. Those can be read
// without a string for each cell, and in pieces on several threads. Any other row is CsvReader's.

/// What each of a row's cells must be, and where it goes.
struct PlainFormat {
  enum class Kind { ignored, blank, number, text };
  struct Cell {
    Kind kind = Kind::blank;
    size_t slot = 0;  ///< among the row's numbers, or its texts
  };

  char separator = ',';
  char decimal_mark = '.';
  std::vector<Cell> cells;
  size_t numbers = 0;  ///< in each row
  size_t texts = 0;
};

/// Rows on consecutive lines.
struct PlainRows {
  int64_t first_line = 0;
  int64_t count = 0;
  std::vector<double> numbers;          ///< finite
  std::vector<std::string_view> texts;  ///< printable ASCII, and not empty
};

/// Nothing unless every line is such a row. The last, too, must have its ending.
std::optional<PlainRows> read_plain_rows(std::string_view lines, const PlainFormat& format);

}  // namespace infermeter
