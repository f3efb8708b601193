#include "inputs/dataset/csv_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/decode_text.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/dataset/fit.hpp"

namespace infermeter {
namespace {

bool fits(const SampleSpec& input, size_t columns) {
  // A count that no input has as a size, so that the rows cannot pass for one sample.
  constexpr int64_t rows = max_input_elements + 1;
  const auto fit = columns > 0
                       ? fit_samples({rows, static_cast<int64_t>(columns)}, input.shape, rows)
                       : std::nullopt;
  return fit && fit->count == rows;
}

// The input of a title such as `x`, `x3`, `x_3` or `x[3]`.
std::optional<size_t> input_of(std::string title, const Reading& reading) {
  if (const auto input = reading.find(title)) return input;
  if (title.ends_with(']')) title.pop_back();
  const size_t length = title.find_last_not_of("0123456789") + 1;
  if (length == 0 || length == title.size()) return std::nullopt;
  title.resize(length);
  if (const auto input = reading.find(title)) return input;
  return contains("_.[ -", {&title.back(), 1}) ? reading.find(title.substr(0, length - 1))
                                               : std::nullopt;
}

bool fits_any(const Reading& reading, size_t columns) {
  return std::ranges::any_of(reading.inputs,
                             [&](const SampleSpec& input) { return fits(input, columns); });
}

// Beside a file of labels, the flag is for this table only if it has such a column to spare.
bool is_chosen_here(const Table& table, const Columns& columns, const Reading& reading) {
  const std::string& chosen = reading.request.label_column;
  if (chosen.empty() || reading.request.labels.empty()) return !chosen.empty();
  return parse_int(chosen) ? !fits_any(reading, columns.size())
                           : has(table.titles(), lower(chosen), lower);
}

std::optional<size_t> titled_label(const Table& table, Columns columns, const Reading& reading) {
  const Columns titled = titled_as_labels(table, reading.inputs);
  if (titled.empty()) return std::nullopt;
  const bool is_plain = title_kind(table.titles()[titled.front()]) == Title::labels;
  // As in `x,y,z`, or `fare,age,class` beside a file of labels.
  if (!is_plain && fits_any(reading, columns.size()) && !fits_any(reading, columns.size() - 1))
    return std::nullopt;
  if (titled.size() > 1) ask_for_label_column(table, titled[0], titled[1]);
  std::erase(columns, titled.front());
  if (!is_plain) check_unrivalled(table, titled.front(), columns, reading);
  return titled.front();
}

bool has_distinct_cells(const Table& table, size_t column) {
  std::set<std::string> cells;
  return std::ranges::all_of(table.first_rows(), [&](const CsvRow& row) {
    return cells.insert(table.cell(row, column)).second;
  });
}

// An id is a feature only where its values repeat, or its title could be one, and the model needs
// it.
Columns without_ids(const Table& table, Reading& reading) {
  Columns columns;
  Columns doubtful;
  Columns ids;
  for (size_t column = 0; column < table.columns(); ++column) {
    const bool is_free = !table.titles().empty() && !reading.find(table.titles()[column]);
    const Title kind = is_free ? title_kind(table.titles()[column]) : Title::other;
    const bool is_sure = (kind == Title::id && has_distinct_cells(table, column)) ||
                         (kind == Title::index && column == 0);
    (is_sure ? ids : columns).push_back(column);
    if (!is_sure && names_samples(kind)) doubtful.push_back(column);
  }
  const bool is_titled = !titled_as_labels(table, reading.inputs).empty();
  const bool has_label = is_titled || reading.request.labels.empty();
  const auto is_enough = [&](size_t count) {
    return fits_any(reading, count - (has_label ? 1 : 0));
  };
  const size_t rest = columns.size() - doubtful.size();
  const auto is_distinct = [&](size_t column) { return has_distinct_cells(table, column); };
  const bool lacks_label =
      !is_titled && fits_any(reading, rest) && std::ranges::all_of(doubtful, is_distinct);
  if (rest > 0 && (lacks_label || (is_enough(rest) && !is_enough(columns.size())))) {
    std::erase_if(columns, [&](size_t column) { return has(doubtful, column); });
    append(ids, doubtful);
  }
  for (const size_t column : ids)
    reading.warnings.push_back(table.name_column(column) + " names the rows, and is not fed");
  return columns;
}

// Succeeds if some titles name inputs, and each of those has as many columns as it needs.
bool assign_by_title(const Table& table, const Columns& columns, ColumnRoles& roles,
                     Reading& reading) {
  if (table.titles().empty()) return false;
  std::map<size_t, Columns> by_input;
  std::vector<std::string> unused;
  for (const size_t column : columns) {
    const auto input = input_of(table.titles()[column], reading);
    input ? by_input[*input].push_back(column) : unused.push_back(table.titles()[column]);
  }
  const auto is_fed = [&](const auto& entry) {
    return fits(reading.inputs[entry.first], entry.second.size());
  };
  if (by_input.empty() || !std::ranges::all_of(by_input, is_fed)) return false;
  // A lone input takes every column that it can, whatever the titles.
  if (reading.inputs.size() == 1 &&
      (fits(reading.inputs.front(), columns.size()) || (!roles.label && unused.size() == 1))) {
    return false;
  }
  reading.unused_names = unused;
  if (!unused.empty())
    reading.warnings.push_back("ignored columns that are for no input: " + quote_list(unused));
  roles.by_input = by_input;
  return true;
}

// Columns of text, such as file names, are left out if the others then fit an input.
void drop_notes(const Table& table, Columns& columns, Reading& reading) {
  Columns numeric;
  std::vector<std::string> notes;
  for (const size_t column : columns) {
    const auto has_number = [&](const CsvRow& row) {
      return table.style().parse(table.cell(row, column)).has_value();
    };
    std::ranges::any_of(table.first_rows(), has_number)
        ? numeric.push_back(column)
        : notes.push_back(table.name_column(column));
  }
  const auto takes_text = [](const SampleSpec& input) { return input.type == ElementType::string; };
  if (notes.empty() || std::ranges::any_of(reading.inputs, takes_text) ||
      !fits_any(reading, numeric.size())) {
    return;
  }
  reading.warnings.push_back("ignored what holds no numbers: " + shorten(join(notes, ", "), 200));
  columns = numeric;
}

void assign_by_count(const Table& table, Columns columns, ColumnRoles& roles, Reading& reading) {
  if (roles.label || !reading.request.labels.empty()) drop_notes(table, columns, reading);
  if (columns.empty()) {
    throw InputError(
        "it holds no values to feed; give the samples as --data, and this file as --labels");
  }
  std::vector<size_t> fitting;
  for (size_t at = 0; at < reading.inputs.size(); ++at) {
    const SampleSpec& input = reading.inputs[at];
    if (fits(input, columns.size()) || (!roles.label && fits(input, columns.size() - 1)))
      fitting.push_back(at);
  }
  if (fitting.size() != 1) {
    throw InputError(
        fmt::format("it has {}{}, which fit{} of the inputs, {}; {}",
                    plural(std::ssize(columns), "column"), roles.label ? " besides the labels" : "",
                    fitting.empty() ? " none" : " several", reading.describe_inputs(),
                    fitting.empty() ? "give each row one value for each element of a sample"
                                    : "title the columns after the inputs, or pass NAME=FILE"));
  }
  if (!fits(reading.inputs[fitting.front()], columns.size())) {
    roles.label = guess_label(table, columns, reading);
    std::erase(columns, *roles.label);
  }
  roles.by_input[fitting.front()] = columns;
}

}  // namespace

bool is_known_title(const std::string& cell, const Reading& reading) {
  return !cell.empty() && (title_kind(cell) != Title::other || reading.find(cell) ||
                           lower(cell) == lower(reading.request.label_column));
}

ColumnRoles find_roles(const Table& table, Reading& reading) {
  // In another encoding, the title of such an input would pass for that of a column to ignore.
  const auto is_beyond_ascii = [](const SampleSpec& input) {
    return text_width(input.name) < input.name.size();
  };
  if (std::ranges::any_of(reading.inputs, is_beyond_ascii)) table.check_titles();
  note_numbered_header(table, reading);
  Columns columns = without_ids(table, reading);
  ColumnRoles roles{.took_label_column = is_chosen_here(table, columns, reading)};
  roles.label = roles.took_label_column ? table.find_column(reading.request.label_column)
                                        : titled_label(table, columns, reading);
  std::erase(columns, roles.label);
  if (!assign_by_title(table, columns, roles, reading))
    assign_by_count(table, columns, roles, reading);
  for (auto& [input, fed] : roles.by_input) {
    if (!restore_numbered_order(table, fed)) continue;
    reading.warnings.push_back("numbered columns feed " + quote(reading.inputs[input].name) +
                               " in the order of their numbers, which is not the file's");
  }
  return roles;
}

void note_numbered_header(const Table& table, Reading& reading) {
  const auto is_number = [](const std::string& title) { return parse_int(title).has_value(); };
  if (!table.titles().empty() && std::ranges::all_of(table.titles(), is_number))
    add_new(reading.warnings, std::string(numbered_header_note));
}

std::vector<KeyColumn> read_keys(const Table& table, const Columns& columns) {
  std::vector<KeyColumn> keys(columns.size());
  for (size_t at = 0; at < columns.size() && !table.titles().empty(); ++at) {
    keys[at].title = table.titles()[columns[at]];
    keys[at].is_index = title_kind(keys[at].title) == Title::index;
  }
  if (columns.empty()) return keys;
  table.for_each_row([&](const CsvRow& row) {
    for (size_t at = 0; at < columns.size(); ++at)
      keys[at].values.push_back(table.cell(row, columns[at]));
  });
  return keys;
}

void add_label(LabelWriter& writer, const Table& table, const CsvRow& row, size_t column) {
  table.check_reaches(row, column);
  add_label(writer, table, table.cell(row, column), row.line);
}

void add_label(LabelWriter& writer, const Table& table, const std::string& text, int64_t line) {
  if (writer.add_again(text)) return;
  const auto number = table.style().parse(text);
  if (number && std::isfinite(*number)) return writer.add_number(*number, line);
  if (is_utf8(text)) return writer.add_name(text, line);
  writer.add_fault(fmt::format("the label {}, which {}", quote(text), not_utf8), line);
}

}  // namespace infermeter
