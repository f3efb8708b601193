#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace infermeter {

struct CsvRow {
  int64_t line = 0;                ///< where it starts, from 1
  std::vector<std::string> cells;  ///< trimmed, and without the empty ones at the end
};

/// Reads a table as people save it: in any encoding that decode_text takes, with any line ending,
/// and with commas, semicolons, tabs or bars between cells. A bracketed list is one cell, quoted or
/// not. Blank rows and columns are dropped. Throws InputError for a quote that is never closed.
std::vector<CsvRow> parse_csv(std::string_view bytes);

}  // namespace infermeter
