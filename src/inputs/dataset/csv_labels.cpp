#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "inputs/dataset/csv_columns.hpp"

namespace infermeter {
namespace {

std::optional<int64_t> hot_column(const Table& table, const CsvRow& row, const Columns& columns) {
  return one_hot_place(std::ssize(columns), [&](int64_t at) {
    return table.style().parse(table.cell(row, columns[at])).value_or(-1);
  });
}

// The columns that say which sample a line is for, by their titles or by what they hold.
Columns find_keys(const Table& table, const StoredSamples& source) {
  std::set<std::string> known;
  for (int64_t index = 0; source.images && index < source.images->size(); ++index)
    known.insert(composed(source.images->path(index).stem().string()));
  for (const KeyColumn& keys : source.keys) known.insert(keys.values.begin(), keys.values.end());
  Columns keys;
  for (size_t column = 0; column < table.columns(); ++column) {
    const auto names_a_sample = [&](const CsvRow& row) {
      const std::string& cell = table.cell(row, column);
      return has_image_extension(cell) ||
             (!table.style().parse(cell) &&
              known.contains(composed(Path(cell).filename().string())));
    };
    const std::string* title = table.titles().empty() ? nullptr : &table.titles()[column];
    if (title != nullptr && title_kind(*title) >= Title::maybe_labels) continue;
    const bool is_titled = title != nullptr && (names_samples(title_kind(*title)) ||
                                                has(source.keys, *title, &KeyColumn::title));
    if (is_titled || std::ranges::any_of(table.first_rows(), names_a_sample))
      keys.push_back(column);
  }
  return keys;
}

// One column, or those of one-hot rows.
Columns find_label_columns(const Table& table, const Columns& keys) {
  if (const Columns titled = titled_as_labels(table, {}); !titled.empty()) {
    if (titled.size() > 1) ask_for_label_column(table, titled[0], titled[1]);
    return titled;
  }
  Columns rest;
  for (size_t column = 0; column < table.columns(); ++column) {
    if (!has(keys, column)) rest.push_back(column);
  }
  if (rest.empty()) return {table.columns() - 1};
  const auto is_one_hot = [&](const CsvRow& row) {
    return hot_column(table, row, rest).has_value();
  };
  if (table.columns() == 2 && !std::ranges::all_of(table.first_rows(), is_one_hot))
    return {rest.back()};
  order_by_number(table, rest);
  return rest;
}

// Other columns may name the samples too, which only matching them can show.
std::vector<KeyColumn> guess_keys(const Table& table, const Columns& keys, const Columns& labels) {
  Columns columns;
  for (size_t column = 0; column < table.columns(); ++column) {
    const auto cell = [&](const CsvRow& row) { return table.cell(row, column); };
    if (!has(keys, column) && !has(labels, column) &&
        could_be_keys(map_list(table.first_rows(), cell)))
      columns.push_back(column);
  }
  std::vector<KeyColumn> guesses = read_keys(table, columns);
  for (KeyColumn& guess : guesses) {
    guess.is_guess = true;
  }
  return guesses;
}

Table open_label_table(const Blob& text, const std::string& column) {
  Table table(text, [&](const std::string& cell) {
    return !cell.empty() && (title_kind(cell) != Title::other || lower(cell) == lower(column));
  });
  // Among words, a header of unknown titles shows by being the only row that names no image.
  const auto names_image = [](const CsvRow& row) {
    return std::ranges::any_of(row.cells, has_image_extension);
  };
  const auto& rows = table.first_rows();
  if (!table.titles().empty() || names_image(rows.front()) ||
      std::ranges::count_if(rows, names_image) + 1 < std::ssize(rows) || rows.size() < 2)
    return table;
  return {text, [&](const std::string& cell) { return has(rows.front().cells, cell); }};
}

}  // namespace

LabelFile read_csv_labels(const Blob& text, const std::string& column, const StoredSamples& source,
                          Reading& reading) {
  const Table table = open_label_table(text, column);
  note_numbered_header(table, reading);
  Columns keys = find_keys(table, source);
  const Columns places =
      column.empty() ? find_label_columns(table, keys) : Columns{table.find_column(column)};
  std::erase(keys, places.front());
  const bool is_pair = table.columns() == 2 && places.front() == 1 && places.size() == 1;
  if (is_pair) keys = {0};
  LabelWriter writer(reading.scratch, "line");
  table.for_each_row([&](const CsvRow& row) {
    if (places.size() == 1) return add_label(writer, table, row, places.front());
    if (const auto hot = hot_column(table, row, places))
      return writer.add_number(static_cast<double>(*hot), row.line);
    throw InputError(
        fmt::format("it has {} columns, and line {} is not one-hot; give one label a line, or pass "
                    "--label-column",
                    table.columns(), row.line));
  });
  LabelFile file{writer.finish(), read_keys(table, keys), is_pair && column.empty()};
  append(file.keys, guess_keys(table, keys, places));
  file.labels.may_start_with_header = table.columns() == 1 && table.may_start_with_header();
  return file;
}

}  // namespace infermeter
