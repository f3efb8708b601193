#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/csv.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace infermeter {

/// A CSV file with a header. Its methods throw InputError, with the line.
class Table {
 public:
  explicit Table(Path path) : path_(std::move(path)) {
    const Blob bytes = map_file(path_);
    try {
      rows_ = parse_csv(bytes.view());
    } catch (const InputError& error) {
      refuse({1}, error.what());
    }
    if (rows_.size() < 2) refuse({1}, "it has no rows");
  }

  /// Lets rows leave their last cell empty.
  void pad_rows() {
    for (CsvRow& row : rows_) {
      if (row.cells.size() + 1 == head().cells.size()) row.cells.emplace_back();
    }
  }

  const CsvRow& head() const { return rows_.front(); }
  std::span<const CsvRow> body() const { return std::span(rows_).subspan(1); }

  const std::string& cell(const CsvRow& row, const std::string& title) const {
    const auto found = std::ranges::find(head().cells, title);
    if (found == head().cells.end()) refuse(head(), "it has no column " + quote(title));
    if (row.cells.size() != head().cells.size()) {
      refuse(row, fmt::format("it has {} cells, not {}", row.cells.size(), head().cells.size()));
    }
    return row.cells[found - head().cells.begin()];
  }

  double number(const CsvRow& row, const std::string& title) const {
    const auto value = parse_double(cell(row, title));
    if (!value || !std::isfinite(*value) || *value < 0)
      refuse(row, quote(cell(row, title)) + " is no figure for " + quote(title));
    return *value;
  }

  [[noreturn]] void refuse(const CsvRow& row, const std::string& fault) const {
    throw InputError(fmt::format("{}, line {}: {}; use the file as it was published",
                                 quote(path_.string()), row.line, fault));
  }

 private:
  Path path_;
  std::vector<CsvRow> rows_;
};

}  // namespace infermeter
