#include "predict/imports/timing_csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <regex>
#include <set>

#include "base/csv.hpp"
#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/using_file.hpp"
#include "predict/imports/written_numbers.hpp"
#include "result/axes.hpp"

namespace infermeter {
namespace {

const std::map<std::string, std::string> other_titles = {
    {"operator", "op"},  {"file", "model"},      {"latency_ms", "ms"}, {"time_ms", "ms"},
    {"median_ms", "ms"}, {"latency_(ms)", "ms"}, {"time_(ms)", "ms"}};

using Columns = std::map<std::string, size_t>;

Columns columns_in(const CsvRow& header) {
  Columns columns;
  for (size_t i = 0; i < header.cells.size(); ++i) {
    const std::string title = replace_all(lower(header.cells[i]), " ", "_");
    columns.try_emplace(other_titles.contains(title) ? other_titles.at(title) : title, i);
  }
  return columns;
}

bool is_timing_header(const CsvRow& row) {
  const Columns titles = columns_in(row);
  return titles.contains("ms") && (titles.contains("op") || titles.contains("model"));
}

// A title can read like a header, so the last one above the first number counts.
std::vector<CsvRow>::const_iterator find_timing_header(const std::vector<CsvRow>& rows) {
  auto header = std::ranges::find_if(rows, is_timing_header);
  if (header == rows.end()) {
    throw InputError(
        "it is neither a pickled table, nor CSV whose header names the columns ms, and op or "
        "model");
  }
  const auto is_number = [](const std::string& cell) {
    return !cell.empty() && cell.find_first_not_of("0123456789.,") == std::string::npos;
  };
  for (auto row = header + 1; row != rows.end() && std::ranges::none_of(row->cells, is_number);
       ++row) {
    if (is_timing_header(*row)) header = row;
  }
  return header;
}

// The column of thread counts, where none is titled `threads`. Throws if a column that may be that
// one varies, since one count from `--threads` would blend its rows.
std::optional<size_t> find_thread_column(const CsvRow& header, std::span<const CsvRow> data) {
  static const std::regex usual(
      "(cpu|omp|intra|intraop)?(n|nb|no|nr|num|number)?(of)?(cpu)?threads?(count|num|number|used)"
      "?");
  static const std::regex possible(".*thread.*|(n|num)?(cpu)?(cores|corecount|cpus|thr)");
  constexpr size_t longest_title = 64;
  std::vector<size_t> sure;
  std::vector<size_t> doubtful;
  for (size_t column = 0; column < header.cells.size(); ++column) {
    std::string letters = lower(header.cells[column].substr(0, longest_title));
    std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
    if (std::regex_match(letters, usual)) sure.push_back(column);
    if (std::regex_match(letters, possible)) doubtful.push_back(column);
  }
  if (sure.size() == 1) return sure.front();
  for (const size_t column : doubtful) {
    std::set<std::string> values;
    for (const CsvRow& row : data) {
      if (column < row.cells.size() && row.cells != header.cells) values.insert(row.cells[column]);
    }
    if (values.size() < 2) continue;
    throw InputError(
        fmt::format("its lines differ in {}, so they may not share a thread count; give each "
                    "line's count in a column named threads",
                    quote(header.cells[column])));
  }
  return std::nullopt;
}

TimingLine read_line(const CsvRow& row, const Columns& columns, size_t width,
                     const WrittenNumbers& times) {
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
  line.ms = times.read(time).value_or(NAN);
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
  const auto header = find_timing_header(rows);
  Columns columns = columns_in(*header);
  const std::span data(header + 1, rows.cend());
  if (data.empty()) throw InputError("it has no line after its header");
  if (!columns.contains("threads")) {
    if (const auto column = find_thread_column(*header, data)) columns["threads"] = *column;
  }
  std::vector<std::string> cells;
  for (const CsvRow& row : data) {
    if (columns.at("ms") < row.cells.size()) cells.push_back(row.cells[columns.at("ms")]);
  }
  const WrittenNumbers times(cells, find_separator(decode_text(bytes)));
  std::vector<TimingLine> lines;
  for (const CsvRow& row : data) {
    // Files that were joined repeat their header.
    if (row.cells == header->cells) continue;
    lines.push_back(at_place(fmt::format("line {}", row.line),
                             [&] { return read_line(row, columns, header->cells.size(), times); }));
  }
  return lines;
}

}  // namespace infermeter
