#pragma once

#include "inputs/dataset/table.hpp"

namespace infermeter {

/// What the first rows of a table show.
struct TableForm {
  char separator = ',';  ///< a space for columns that are only spaced apart
  NumberStyle style;
  size_t width = 0;  ///< the usual number of cells in a row
  CsvTable head;     ///< with the first rows of data; none if the file has none
};

/// Throws InputError.
TableForm find_table_form(std::string_view text, const Table::TitleTest& is_title);

}  // namespace infermeter
