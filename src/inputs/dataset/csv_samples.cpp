#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <deque>
#include <set>

#include "base/lists.hpp"
#include "inputs/cast.hpp"
#include "inputs/dataset/csv_columns.hpp"

namespace infermeter {
namespace {

// Gathers one input's columns, in a type that holds their values exactly.
class MatrixWriter {
 public:
  MatrixWriter(const Table& table, const SampleSpec& input, std::vector<size_t> columns,
               Scratch& scratch)
      : table_(table), input_(input), columns_(std::move(columns)), spool_(scratch) {
    if (input.type == ElementType::string) {
      stored_.type = input.type;
      table.for_each_row([&](const CsvRow& row) {
        for (const size_t column : columns_)
          stored_.width = std::max(stored_.width, table.cell(row, column).size());
      });
      return;
    }
    stored_.type = is_floating(input.type) ? ElementType::float64 : ElementType::int64;
    if (input.type == ElementType::uint64) stored_.type = input.type;
    stored_.width = sizeof(int64_t);
    surely_fits_ = largest_whole_number(input.type);
  }

  void add(const CsvRow& row) {
    std::string bytes(columns_.size() * stored_.width, '\0');
    char* out = bytes.data();
    for (const size_t column : columns_) {
      if (stored_.type == ElementType::string) {
        table_.check_text(row, column);
        table_.cell(row, column).copy(out, stored_.width);
      } else if (stored_.type == ElementType::float64) {
        const double value = table_.number(row, column);
        std::memcpy(out, &value, sizeof value);
      } else {
        const int64_t value = integer(row, column);
        std::memcpy(out, &value, sizeof value);
      }
      out += stored_.width;
    }
    spool_.write(bytes);
  }

  // Its part of rows whose numbers are those of all the inputs, from `first` on. Nothing where the
  // text of a cell is needed.
  std::optional<Blob> part_of(const PlainRows& rows, size_t first) const {
    const std::string_view all(reinterpret_cast<const char*>(rows.numbers.data()),
                               rows.numbers.size() * sizeof(double));
    const size_t row_bytes = all.size() / rows.count;
    const size_t own_bytes = columns_.size() * sizeof(double);
    if (stored_.type == ElementType::float64 && own_bytes == row_bytes) return Blob::borrow(all);
    std::string own;
    for (size_t at = first * sizeof(double); at < all.size(); at += row_bytes)
      own += all.substr(at, own_bytes);
    if (stored_.type == ElementType::float64) return Blob(std::move(own));
    std::string whole(own.size(), '\0');
    for (const ElementType type : {input_.type, stored_.type}) {
      if (!cast_values(ElementType::float64, own.data(), own.size() / sizeof(double), type,
                       whole.data()))
        return std::nullopt;
    }
    return Blob(std::move(whole));
  }

  void add(const Blob& part) { spool_.write(part.view()); }
  size_t width() const { return columns_.size(); }

  Member finish(int64_t rows) {
    stored_.shape = {rows, std::ssize(columns_)};
    stored_.bytes = spool_.finish();
    return {input_.name, std::nullopt, [array = stored_] { return array; }};
  }

 private:
  int64_t integer(const CsvRow& row, size_t column) const {
    const double value = table_.number(row, column);
    if (value >= 0 && value < surely_fits_ && value == std::floor(value))
      return static_cast<int64_t>(value);
    const Tensor text{
        ElementType::string, {}, {}, {table_.style().plain(table_.cell(row, column))}};
    const std::string place = fmt::format("line {}, {},", row.line, table_.name_column(column));
    return int_at(cast_tensor(text, input_.type, place), 0);
  }

  const Table& table_;
  const SampleSpec& input_;
  std::vector<size_t> columns_;
  Spool spool_;
  StoredArray stored_;
  double surely_fits_ = 0;
};

// False, with nothing added, unless all the matrices take the rows.
bool add_plain_rows(const PlainRows& rows, std::deque<MatrixWriter>& matrices) {
  std::vector<Blob> parts;
  size_t first = 0;
  for (const MatrixWriter& matrix : matrices) {
    auto part = matrix.part_of(rows, std::exchange(first, first + matrix.width()));
    if (!part) return false;
    parts.push_back(std::move(*part));
  }
  for (size_t at = 0; at < parts.size(); ++at) matrices[at].add(parts[at]);
  return true;
}

// What is not fed may be how a file of labels names the samples.
std::vector<KeyColumn> sample_keys(const Table& table, const ColumnRoles& roles) {
  std::vector<bool> is_fed(table.columns());
  for (const auto& entry : roles.by_input) {
    for (const size_t column : entry.second) is_fed[column] = true;
  }
  Columns rest;
  for (size_t column = 0; column < table.columns(); ++column) {
    if (!is_fed[column]) rest.push_back(column);
  }
  std::vector<KeyColumn> keys = read_keys(table, rest);
  std::erase_if(keys, [&](const KeyColumn& column) {
    const Title kind = table.titles().empty() ? Title::other : title_kind(column.title);
    if (kind != Title::other) return !names_samples(kind);
    return std::set(column.values.begin(), column.values.end()).size() < column.values.size();
  });
  return keys;
}

}  // namespace

StoredSamples read_csv_samples(const Blob& text, Reading& reading) {
  const Table table(
      text, [&](const std::string& cell) { return is_known_title(cell, reading); },
      reading.starts_with_header);
  const ColumnRoles roles = find_roles(table, reading);
  std::deque<MatrixWriter> matrices;
  Columns fed;
  bool has_strings = false;
  for (const auto& [input, columns] : roles.by_input) {
    matrices.emplace_back(table, reading.inputs[input], columns, reading.scratch);
    append(fed, columns);
    has_strings = has_strings || reading.inputs[input].type == ElementType::string;
  }
  LabelWriter labels(reading.scratch, "line");
  int64_t rows = 0;
  const auto add_plain = [&](const PlainRows& plain) {
    if (has_strings || !add_plain_rows(plain, matrices)) return false;
    for (int64_t row = 0; row < std::ssize(plain.texts); ++row)
      add_label(labels, table, std::string(plain.texts[row]), plain.first_line + row);
    rows += plain.count;
    return true;
  };
  const Columns labelled = roles.label ? Columns{*roles.label} : Columns{};
  table.for_each_row(fed, labelled, add_plain, [&](const CsvRow& row) {
    if (roles.label) table.check_reaches(row, *roles.label);
    for (MatrixWriter& matrix : matrices) matrix.add(row);
    if (roles.label) add_label(labels, table, row, *roles.label);
    ++rows;
  });
  StoredSamples samples{.rows = rows, .took_label_column = roles.took_label_column};
  if (table.may_start_with_header()) samples.numbered_columns = table.columns();
  if (!reading.request.labels.empty()) samples.keys = sample_keys(table, roles);
  for (MatrixWriter& matrix : matrices) samples.members.push_back(matrix.finish(rows));
  if (roles.label) samples.labels = labels.finish();
  return samples;
}

}  // namespace infermeter
