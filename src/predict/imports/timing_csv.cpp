#include "predict/imports/timing_csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/csv.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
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
    return column != columns.end() && column->second < row.cells.size() ? row.cells[column->second]
                                                                        : "";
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
  if (std::ranges::count(split(",fp32,fp16,int8", ","), precision) == 0) {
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
  // Titles may stand above the header.
  rows.erase(rows.begin(), std::ranges::find_if(rows, [](const CsvRow& row) {
               const Columns titles = columns_in(row);
               return titles.contains("ms") && (titles.contains("op") || titles.contains("model"));
             }));
  if (rows.empty()) {
    throw InputError(
        "it is neither a pickled table, nor CSV whose header names the columns ms, and op or "
        "model");
  }
  const Columns columns = columns_in(rows.front());
  if (rows.size() == 1) throw InputError("it has no line after its header");
  std::vector<TimingLine> lines;
  for (const CsvRow& row : std::span(rows).subspan(1)) {
    try {
      lines.push_back(read_line(row, columns, rows.front().cells.size()));
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {}: {}", row.line, error.what()));
    }
  }
  return lines;
}

}  // namespace infermeter
