#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "inputs/dataset/csv_columns.hpp"

namespace infermeter {
namespace {

std::optional<int64_t> hot_column(const Table& table, const CsvRow& row) {
  return one_hot_place(static_cast<int64_t>(table.columns()), [&](int64_t column) {
    return table.style().parse(table.cell(row, column)).value_or(-1);
  });
}

// Nothing for one-hot rows.
std::optional<size_t> find_label_column(const Table& table) {
  const auto& titles = table.titles();
  const auto best = std::ranges::max_element(titles, {}, label_likelihood);
  if (best != titles.end() && label_likelihood(*best) > 0) return best - titles.begin();
  const auto is_one_hot = [&](const CsvRow& row) { return hot_column(table, row).has_value(); };
  if (table.columns() > 2) return std::nullopt;
  if (table.columns() == 2 && std::ranges::all_of(table.first_rows(), is_one_hot))
    return std::nullopt;
  return table.columns() - 1;
}

// Labels go to samples by their order, so keys that show another order must not pass unseen.
// `last` is the latest key that was a number.
void check_key(const Table& table, const CsvRow& row, int64_t sample, const StoredSamples& source,
               double& last) {
  const std::string& key = table.cell(row, 0);
  if (const auto index = table.style().parse(key)) {
    // A column with a title may hold ids with gaps.
    const bool follows = table.titles().empty() ? *index == last + 1 : *index > last;
    if (sample > 0 && !follows) {
      throw InputError(fmt::format(
          "line {} has the index {} after {}; put the lines in the samples' order, or pass "
          "--label-column",
          row.line, *index, last));
    }
    last = *index;
  } else if (source.images && sample < source.images->size()) {
    const Path image = source.images->path(sample);
    if (Path(key).filename() == image.filename() || key == image.stem()) return;
    table.check_text(row, 0);
    throw InputError(
        fmt::format("line {} is for {}, but the image in that place is {}; sort the lines by name",
                    row.line, quote(key), quote(image.filename().string())));
  }
}

}  // namespace

ClassLabels read_csv_labels(const Blob& text, const std::string& column,
                            const StoredSamples& source, Scratch& scratch) {
  const Table table(text, [&](const std::string& cell) {
    return label_likelihood(cell) > 0 || (!column.empty() && lower(cell) == lower(column));
  });
  const auto place = column.empty() ? find_label_column(table) : table.find_column(column);
  const bool has_keys = column.empty() && place == 1U && table.columns() == 2;
  LabelWriter writer(scratch, "line");
  int64_t sample = 0;
  double last_key = 0;
  table.for_each_row([&](const CsvRow& row) {
    if (place) {
      add_label(writer, table, row, *place);
      if (has_keys) check_key(table, row, sample++, source, last_key);
    } else if (const auto hot = hot_column(table, row)) {
      writer.add_number(static_cast<double>(*hot), row.line);
    } else {
      throw InputError(fmt::format(
          "it has {} columns, and line {} is not one-hot; give one label a line, or pass "
          "--label-column",
          table.columns(), row.line));
    }
  });
  return writer.finish();
}

}  // namespace infermeter
