#pragma once

#include <map>
#include <optional>
#include <vector>

#include "inputs/dataset/reading.hpp"
#include "inputs/dataset/table.hpp"

namespace infermeter {

using Columns = std::vector<size_t>;

/// What the columns of a table of samples are for.
struct ColumnRoles {
  std::map<size_t, Columns> by_input;
  std::optional<size_t> label;
  bool took_label_column = false;  ///< whether `--label-column` meant this table
};

/// Whether a cell is a title that says what its column is for.
bool is_known_title(const std::string& cell, const Reading& reading);

/// Throws InputError where the roles are in doubt, or the columns fit no input.
ColumnRoles find_roles(const Table& table, Reading& reading);
/// Puts columns that are all of one numbered series in the order of their numbers.
void order_by_number(const Table& table, Columns& columns);
/// The same, but only where nobody would choose the file's order: it is sorted as text, as in `x1`,
/// `x10`, `x2`, or it shuffles a series with no gap. True if any moved.
bool restore_numbered_order(const Table& table, Columns& columns);
void note_numbered_header(const Table& table, Reading& reading);

/// The columns whose titles most plainly say that they hold the labels.
Columns titled_as_labels(const Table& table, const std::vector<SampleSpec>& inputs);
/// The first or the last, by their values. Throws InputError where that is in doubt.
size_t guess_label(const Table& table, const Columns& columns, Reading& reading);
/// Throws InputError if one of the others could as well hold the labels.
void check_unrivalled(const Table& table, size_t label, const Columns& others,
                      const Reading& reading);
[[noreturn]] void ask_for_label_column(const Table& table, size_t one, size_t other);

/// Adds the label in a cell, which is a number or a name.
void add_label(LabelWriter& writer, const Table& table, const CsvRow& row, size_t column);
void add_label(LabelWriter& writer, const Table& table, const std::string& text, int64_t line);
std::vector<KeyColumn> read_keys(const Table& table, const Columns& columns);

}  // namespace infermeter
