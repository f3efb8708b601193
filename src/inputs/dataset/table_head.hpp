#pragma once

#include <optional>
#include <vector>

#include "inputs/dataset/table.hpp"

namespace infermeter {

/// What the first rows of a table show.
struct TableHead {
  char separator = ',';  ///< a space for columns that are only spaced apart
  NumberStyle style;
  size_t width = 0;  ///< the usual number of cells in a row
  std::optional<CsvRow> header;
  std::vector<CsvRow> rows;  ///< of data; none if the file has none
};

/// Throws InputError.
TableHead read_table_head(std::string_view text, const Table::TitleTest& is_title);

}  // namespace infermeter
