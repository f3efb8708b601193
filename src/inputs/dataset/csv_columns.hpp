#pragma once

#include <map>
#include <optional>
#include <vector>

#include "inputs/dataset/reading.hpp"
#include "inputs/dataset/table.hpp"

namespace infermeter {

/// What the columns of a table of samples are for.
struct ColumnRoles {
  std::map<size_t, std::vector<size_t>> by_input;
  std::optional<size_t> label;
};

/// Whether a cell is a title that says what its column is for.
bool is_known_title(const std::string& cell, const Reading& reading);

/// Throws InputError where the roles are in doubt, or the columns fit no input.
ColumnRoles find_roles(const Table& table, Reading& reading);

/// Adds the label in a cell, which is a number or a name.
void add_label(LabelWriter& writer, const Table& table, const CsvRow& row, size_t column);

}  // namespace infermeter
