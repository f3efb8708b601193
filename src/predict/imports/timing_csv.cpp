#include "predict/imports/timing_csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/csv.hpp"
#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/using_file.hpp"
#include "result/axes.hpp"

namespace infermeter {
namespace {

const std::map<std::string, std::string> other_titles = {{"operator", "op"},
                                                         {"file", "model"},
                                                         {"latency_ms", "ms"},
                                                         {"time_ms", "ms"},
                                                         {"median_ms", "ms"}};

using Columns = std::map<std::string, size_t>;

Columns columns_in(const CsvRow& header) {
  Columns columns;
  for (size_t i = 0; i < header.cells.size(); ++i) {
    const std::string title = replace_all(lower(header.cells[i]), " ", "_");
    columns.try_emplace(other_titles.contains(title) ? other_titles.at(title) : title, i);
  }
  return columns;
}

TimingLine read_line(const CsvRow& row, const Columns& columns, size_t width) {
  const auto cell = [&](const std::string& title) {
    const auto column = columns.find(title);
    if (column == columns.end() || column->second >= row.cells.size()) return std::string();
    check_utf8(row.cells[column->second], title);
    return row.cells[column->second];
  };
  const auto count = [&](const std::string& title, int64_t most) -> std::optional<int64_t> {
    if (cell(title).empty()) return std::nullopt;
    const double number = parse_double(cell(title)).value_or(0);
    if (number >= 1 && number <= static_cast<double>(most) && number == std::floor(number))
      return std::llround(number);
    throw InputError(
        fmt::format("{} is {}; give a whole number from 1 to {}", title, quote(cell(title)), most));
  };
  if (row.cells.size() > width)
    throw InputError("it has more cells than the header; quote a cell that holds commas");
  if (cell("op").empty() == cell("model").empty())
    throw InputError("it needs either an op or a model");
  const std::string op = cell("op");
  TimingLine line{row.line, op.empty() ? cell("model") : (op.starts_with("op:") ? op : "op:" + op)};

  const std::string time = cell("ms");
  line.ms =
      parse_double(has_decimal_comma(time) ? replace_all(time, ",", ".") : time).value_or(NAN);
  if (!std::isfinite(line.ms) || line.ms <= 0) {
    throw InputError("ms is " + quote(time) + "; give a positive, finite number of milliseconds");
  }
  const std::string precision = lower(cell("precision"));
  if (!has(split(",fp32,fp16,int8", ","), precision)) {
    throw InputError("precision is " + quote(precision) + "; choose from fp32, fp16, int8");
  }
  line.precision = parse_precision(precision);
  line.threads = count("threads", max_threads);
  line.batch = count("batch", max_batch).value_or(0);
  if (!cell("shape").empty()) {
    line.shape = parse_shape(cell("shape"));
    if (!line.shape)
      throw InputError("shape is " + quote(cell("shape")) + "; write it as in 1x3x224x224");
    check_shape_limits(*line.shape, "its shape");
  }
  return line;
}

}  // namespace

std::vector<TimingLine> parse_timing_csv(std::string_view bytes) {
  std::vector<CsvRow> rows = parse_csv(bytes);
  std::erase_if(
      rows, [](const CsvRow& row) { return row.cells.empty() || row.cells[0].starts_with('#'); });
  const CsvTable table = read_table_head(rows, [](const CsvRow& row, const auto&) {
    const Columns titles = columns_in(row);
    const bool is_header =
        titles.contains("ms") && (titles.contains("op") || titles.contains("model"));
    return is_header ? RowKind::header : RowKind::note;
  });
  if (!table.header) {
    throw InputError(
        "it is neither a pickled table, nor CSV whose header names the columns ms, and op or "
        "model");
  }
  const Columns columns = columns_in(*table.header);
  if (table.rows.empty()) throw InputError("it has no line after its header");
  std::vector<TimingLine> lines;
  lines.reserve(table.rows.size());
  for (const CsvRow& row : table.rows) {
    lines.push_back(at_place(fmt::format("line {}", row.line),
                             [&] { return read_line(row, columns, table.header->cells.size()); }));
  }
  return lines;
}

}  // namespace infermeter
