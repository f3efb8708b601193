#include "inputs/dataset/csv_labels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/decode_text.hpp"
#include "base/text.hpp"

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
class KeyCheck {
 public:
  KeyCheck(const Table& table, const ImageFolder* images) : table_(table), images_(images) {}

  void next(const CsvRow& row) {
    const std::string& key = table_.cell(row, 0);
    const auto index = table_.style().parse(key);
    // A column with a title may hold ids with gaps.
    const bool follows = index && (table_.titles().empty() ? *index == last_ + 1 : *index > last_);
    if (index && sample_ > 0 && !follows) {
      throw InputError(fmt::format(
          "line {} has the index {} after {}; put the lines in the samples' order, or pass "
          "--label-column",
          row.line, *index, last_));
    }
    if (!index && images_ != nullptr && sample_ < images_->size()) {
      const Path image = images_->path(sample_);
      if (Path(key).filename() != image.filename() && key != image.stem()) {
        table_.check_text(row, 0);
        throw InputError(fmt::format(
            "line {} is for {}, but the image in that place is {}; sort the lines by name",
            row.line, quote(key), quote(image.filename().string())));
      }
    }
    last_ = index.value_or(last_);
    ++sample_;
  }

 private:
  const Table& table_;
  const ImageFolder* images_;
  int64_t sample_ = 0;
  double last_ = 0;
};

}  // namespace

void add_label(LabelWriter& writer, const Table& table, const CsvRow& row, size_t column) {
  table.check_reaches(row, column);
  const std::string& text = table.cell(row, column);
  const auto number = table.style().parse(text);
  if (number) return writer.add_number(*number, row.line);
  if (is_utf8(text)) return writer.add_name(text, row.line);
  writer.add_fault(fmt::format("the label {}, which {}", quote(text), not_utf8), row.line);
}

ClassLabels read_csv_labels(const Blob& text, const std::string& column, const ImageFolder* images,
                            Scratch& scratch) {
  const Table table(text, [&](const std::string& cell) {
    return label_likelihood(cell) > 0 || (!column.empty() && lower(cell) == lower(column));
  });
  const auto place = column.empty() ? find_label_column(table) : table.find_column(column);
  const bool has_keys = column.empty() && place == 1U && table.columns() == 2;
  LabelWriter writer(scratch, "line");
  KeyCheck keys(table, images);
  table.for_each_row([&](const CsvRow& row) {
    if (place) {
      add_label(writer, table, row, *place);
      if (has_keys) keys.next(row);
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
