#include "report/kernels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/kernel_cells.hpp"
#include "report/side_by_side.hpp"
#include "result/kernel_totals.hpp"

namespace infermeter {
namespace {

constexpr size_t op_width = 22;

std::string format_share(std::optional<double> share) {
  return share ? fmt::format("{:.{}f}%", 100 * *share, *share > 0 && *share < 0.1 ? 1 : 0) : "-";
}

Grid figure_columns() {
  return {{"operator", true}, {"time"},  {"95%"},   {"share"},
          {"FLOPs"},          {"arith"}, {"bytes"}, {"bandw"}};
}

std::vector<std::string> figures_of(const KernelRow& kernel, const Record& record, double sum_ms,
                                    Room room) {
  return {room == Room::terminal ? shorten(printable(kernel.op), op_width) : kernel.op,
          format_kernel_ms(kernel.ms),
          format_reach({kernel.ms, kernel.interval}),
          format_share(sum_ms > 0 ? std::optional(kernel.ms / sum_ms) : std::nullopt),
          kernel.flops ? format_count(*kernel.flops) : "-",
          format_share(arithmetic_share(kernel, record.peaks)),
          kernel.bytes ? format_bytes(*kernel.bytes) : "-",
          format_share(bandwidth_share(kernel, record.peaks))};
}

KernelTable kernels_of(const Record& record, const std::string& row, Room room) {
  std::vector<KernelRow> kernels = record.kernels;
  std::ranges::stable_sort(kernels, std::greater(), &KernelRow::ms);
  const double sum_ms = total_of(kernels).sum.ms + record.idle_ms.value_or(0);
  KernelTable table{"kernels" + row + ", the slowest first", figure_columns()};
  kernels.resize(lines_to_show(kernels.size(), room, table));
  std::vector<std::vector<std::string>> nodes;
  Grid runtimes = {{"precision", true}, {"kernel", true}};
  for (const KernelRow& kernel : kernels) {
    add_line(table.grid, figures_of(kernel, record, sum_ms, room));
    add_line(runtimes, {kernel.precision, kernel.name});
    nodes.push_back(kernel.nodes);
    // An artifact's kernels have no nodes, and only their names tell them apart.
    if (room == Room::terminal && kernel.nodes.empty() && kernel.name != kernel.op)
      nodes.back() = {"(" + kernel.name + ")"};
  }
  if (room == Room::unlimited)
    table.grid.insert(table.grid.end(), runtimes.begin(), runtimes.end());
  add_nodes_column(table.grid, nodes, room);
  return table;
}

KernelTable operators_of(const Record& record, const std::string& row, Room room) {
  std::vector<KernelTotal> totals = totals_by_operator(record.kernels);
  const double sum_ms = total_of(record.kernels).sum.ms + record.idle_ms.value_or(0);
  KernelTable table{"operators" + row, figure_columns()};
  totals.resize(lines_to_show(totals.size(), room, table));
  Column counts{"kernels"};
  for (const KernelTotal& total : totals) {
    add_line(table.grid, figures_of(total.sum, record, sum_ms, room));
    counts.cells.push_back(std::to_string(total.count));
  }
  if (record.idle_ms) {
    add_line(table.grid, figures_of({.op = "(waiting for launches)", .ms = *record.idle_ms}, record,
                                    sum_ms, room));
    counts.cells.emplace_back("-");
  }
  table.grid.push_back(std::move(counts));
  return table;
}

KernelTable sums_of(const Result& result, const std::vector<size_t>& rows) {
  KernelTable table{"the kernel sum beside the unprofiled latency, and this machine's peaks",
                    {{"#"},
                     {"kernels"},
                     {"kernel sum"},
                     {"95%"},
                     {"unprofiled"},
                     {"95%"},
                     {"ratio"},
                     {"peak GFLOP/s"},
                     {"peak GB/s"}}};
  for (const size_t row : rows) {
    const Record& record = result.records[row];
    const KernelRow sum = total_of(record.kernels).sum;
    const Estimate& call = record.summary->latency.median;
    const auto& peaks = record.peaks;
    add_line(table.grid,
             {std::to_string(row + 1), std::to_string(record.kernels.size()),
              format_kernel_ms(sum.ms), format_reach({sum.ms, sum.interval}), format_ms(call.value),
              format_reach(call), fmt::format("{:.2f}", sum.ms / call.value),
              peaks ? format_figure(peaks->gflop_per_s) : "-",
              peaks ? format_figure(peaks->gb_per_s) : "-"});
    if (record.idle_ms) {
      table.note =
          "On a GPU the kernels' times are the device's own, and it waits for launches in the rest "
          "of a call.";
    }
    if (!peaks) continue;
    table.note = fmt::format(
        "arith and bandw are shares of these peaks: fp32 with {}, and main memory. Integer kernels "
        "can pass the first, and kernels that work in a cache the second.",
        peaks->instruction_set);
  }
  return table;
}

}  // namespace

bool is_profiled(const Record& record) {
  return record.summary && !record.prediction && !record.kernels.empty();
}

std::vector<KernelTable> kernel_tables(const Result& result, Room room) {
  std::vector<KernelTable> tables;
  std::vector<size_t> rows;
  for (size_t row = 0; row < result.records.size(); ++row) {
    const Record& record = result.records[row];
    if (!is_profiled(record)) continue;
    rows.push_back(row);
    const std::string which = result.records.size() > 1 ? fmt::format(" of row {}", row + 1) : "";
    tables.push_back(kernels_of(record, which, room));
    tables.push_back(operators_of(record, which, room));
  }
  if (rows.empty()) return tables;
  std::ranges::move(side_by_side(result, rows, room), std::back_inserter(tables));
  tables.push_back(sums_of(result, rows));
  return tables;
}

}  // namespace infermeter
