#include "report/kernels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "result/axes.hpp"
#include "result/figures.hpp"
#include "result/kernel_totals.hpp"

namespace infermeter {
namespace {

constexpr size_t most_terminal_sides = 3;
constexpr size_t least_nodes_width = 12;
constexpr size_t op_width = 22;
constexpr size_t paired_op_width = 18;
constexpr size_t title_width = 14;

std::string fit(const std::string& text, size_t width, Room room) {
  return room.is_narrow ? shorten(printable(text), width) : text;
}

// `a, b +3`
std::string fit_names(const std::vector<std::string>& names, size_t width) {
  const auto rest = [&](size_t shown) {
    return shown < names.size() ? fmt::format(" +{}", names.size() - shown) : "";
  };
  std::string text = shorten(printable(names.front()), width - rest(1).size());
  size_t shown = 1;
  for (; shown < names.size(); ++shown) {
    const std::string longer = text + ", " + printable(names[shown]);
    if (text_width(longer) + rest(shown + 1).size() > width) break;
    text = longer;
  }
  return text + rest(shown);
}

std::string format_reach(const Estimate& time) {
  return time.value > 0 ? format_in(Unit::half_width, time.known_width()) : "-";
}

// `0` for a time that the profiler could not tell from none.
std::string format_kernel_ms(double ms) { return ms > 0 ? format_ms(ms) : "0"; }

// Gives a table a last column with the nodes of each line, as many as there is room for.
void add_nodes_column(Grid& grid, const std::vector<std::vector<std::string>>& nodes, Room room) {
  Column column{"nodes", true};
  const size_t used = grid_width(grid) + 2;
  const size_t width = std::max(terminal_width, used + least_nodes_width) - used;
  for (const std::vector<std::string>& names : nodes) {
    if (names.empty()) {
      column.cells.emplace_back("-");
    } else {
      column.cells.push_back(room.is_narrow ? fit_names(names, width) : join(names, ", "));
    }
  }
  grid.push_back(std::move(column));
}

// Drops the lines for which there is no room, and says in the table's note where they are.
void keep_first(auto& lines, Room room, KernelTable& table) {
  if (lines.size() <= room.most_lines) return;
  table.left_out = lines.size() - room.most_lines;
  table.note = fmt::format("and {} more; --markdown lists them all", table.left_out);
  lines.resize(room.most_lines);
}

std::string format_share(std::optional<double> share) {
  return share ? fmt::format("{:.{}f}%", 100 * *share, *share > 0 && *share < 0.1 ? 1 : 0) : "-";
}

Grid figure_columns() {
  return {{"operator", true}, {"time"},  {"95%"},   {"share"},
          {"FLOPs"},          {"arith"}, {"bytes"}, {"bandw"}};
}

std::vector<std::string> figures_of(const KernelRow& kernel, const Record& record, double sum_ms,
                                    Room room) {
  return {fit(kernel.op, op_width, room),
          format_kernel_ms(kernel.ms),
          format_reach({kernel.ms, kernel.interval}),
          format_share(sum_ms > 0 ? std::optional(kernel.ms / sum_ms) : std::nullopt),
          kernel.flops ? format_count(*kernel.flops) : "-",
          format_share(arithmetic_share(kernel, record.peaks)),
          kernel.bytes ? format_bytes(*kernel.bytes) : "-",
          format_share(bandwidth_share(kernel, record.peaks))};
}

double profiled_ms(const Record& record) {
  return total_of(record.kernels).sum.ms + record.idle_ms.value_or(0);
}

// `figures` is how many of `figure_columns` it has.
KernelTable kernels_of(const Record& record, const std::string& row, Room room,
                       size_t figures = SIZE_MAX) {
  std::vector<KernelRow> kernels = record.kernels;
  std::ranges::stable_sort(kernels, std::greater(), &KernelRow::ms);
  const double sum_ms = profiled_ms(record);
  KernelTable table{"kernels" + row + ", the slowest first", figure_columns()};
  keep_first(kernels, room, table);
  std::vector<std::vector<std::string>> nodes;
  Grid runtimes = {{"precision", true}, {"kernel", true}};
  for (const KernelRow& kernel : kernels) {
    add_line(table.grid, figures_of(kernel, record, sum_ms, room));
    add_line(runtimes, {kernel.precision, kernel.name});
    nodes.push_back(kernel.nodes);
    // An artifact's kernels have no nodes, and only their names tell them apart.
    if (room.is_narrow && kernel.nodes.empty() && kernel.name != kernel.op)
      nodes.back() = {"(" + kernel.name + ")"};
  }
  table.grid.resize(std::min(figures, table.grid.size()));
  if (!room.is_narrow) append(table.grid, runtimes);
  add_nodes_column(table.grid, nodes, room);
  return table;
}

KernelTable operators_of(const Record& record, const std::string& row, Room room) {
  std::vector<KernelTotal> totals = totals_by_operator(record.kernels);
  const double sum_ms = profiled_ms(record);
  KernelTable table{"operators" + row, figure_columns()};
  keep_first(totals, room, table);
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
    const Estimate& call = record.time();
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

struct Side {
  size_t row;
  const Record* record;
};

struct Line {
  std::string op;
  std::vector<std::string> nodes;
  std::vector<KernelTotal> totals;  // by side
  double slowest_ms = 0;            // of the totals
};

// Sets of main nodes, joined wherever one kernel holds two of them. Lesser nodes do not join sets,
// as an activation that went with the kernel before it here and the one after it there would chain
// the whole model together.
class MainNodes {
 public:
  explicit MainNodes(std::span<const Side> sides) {
    std::vector<std::span<const std::string>> kernels;
    for (const Side& side : sides) {
      for (const KernelRow& kernel : side.record->kernels) {
        if (!kernel.nodes.empty()) kernels.emplace_back(kernel.nodes);
      }
    }
    for (const auto& nodes : kernels) leaders_[nodes[0]] = nodes[0];
    for (const auto& nodes : kernels) {
      for (const std::string& node : nodes) {
        if (leaders_.contains(node)) leaders_[leader_of(node)] = leader_of(nodes[0]);
      }
    }
  }

  std::string leader_of(std::string node) const {
    while (leaders_.at(node) != node) node = leaders_.at(node);
    return node;
  }

 private:
  std::map<std::string, std::string> leaders_;
};

// Steps that a runtime added have no nodes, and go by their operator either way.
std::vector<Line> paired_lines_of(std::span<const Side> sides, bool by_node) {
  const MainNodes main_nodes(sides);
  std::vector<Line> lines;
  std::map<std::pair<bool, std::string>, size_t> indices;
  std::set<std::pair<size_t, std::string>> listed;
  for (size_t side = 0; side < sides.size(); ++side) {
    for (const KernelRow& kernel : sides[side].record->kernels) {
      const bool has_node = by_node && !kernel.nodes.empty();
      const auto [entry, is_new] = indices.try_emplace(
          {has_node, has_node ? main_nodes.leader_of(kernel.nodes[0]) : kernel.op}, lines.size());
      if (is_new) lines.push_back({kernel.op, {}, std::vector<KernelTotal>(sides.size())});
      Line& line = lines[entry->second];
      // Its slowest kernel gives it its operator and its first node.
      const bool leads = kernel.ms > line.slowest_ms;
      if (leads) line.op = kernel.op;
      line.totals[side].add(kernel);
      line.slowest_ms = std::max(line.slowest_ms, line.totals[side].sum.ms);
      for (const std::string& node : has_node ? kernel.nodes : std::vector<std::string>()) {
        if (listed.emplace(entry->second, node).second) line.nodes.push_back(node);
      }
      if (!leads || !has_node) continue;
      const auto first = std::ranges::find(line.nodes, kernel.nodes[0]);
      std::rotate(line.nodes.begin(), first, first + 1);
    }
  }
  std::ranges::stable_sort(lines, std::greater(), &Line::slowest_ms);
  return lines;
}

// Each side's number, and the settings in which the sides differ.
std::vector<std::string> titles_of(std::span<const Side> sides) {
  auto titles = map_list(sides, [](const Side& side) { return fmt::format("#{}", side.row + 1); });
  for (const Axis& axis : axes()) {
    const auto own =
        map_list(sides, [&](const Side& side) { return axis.text(side.record->point); });
    if (std::ranges::adjacent_find(own, std::not_equal_to()) == own.end()) continue;
    for (size_t side = 0; side < sides.size(); ++side)
      titles[side] +=
          axis.is_number() ? fmt::format(" {} {}", axis.name, own[side]) : " " + own[side];
  }
  return titles;
}

std::string format_ratio(const KernelRow& a, const KernelRow& b) {
  if (a.ms <= 0 || b.ms <= 0) return "-";
  const bool overlap = a.interval && b.interval && a.interval->low <= b.interval->high &&
                       b.interval->low <= a.interval->high;
  return format_figure(b.ms / a.ms) + (overlap ? " tie" : "");
}

KernelTable paired_table(std::span<const Side> sides, bool by_node, Room room) {
  KernelTable table{by_node ? "side by side, by node" : "side by side, by operator",
                    {{"operator", true}}};
  table.line_noun = by_node ? "node" : "operator";
  for (const std::string& title : titles_of(sides))
    table.grid.insert(table.grid.end(), {{fit(title, title_width, room)}, {"95%"}});
  const bool has_ratio = sides.size() == 2;
  if (has_ratio)
    table.grid.push_back({fmt::format("#{}/#{}", sides[1].row + 1, sides[0].row + 1), true});
  std::vector<Line> lines = paired_lines_of(sides, by_node);
  keep_first(lines, room, table);
  for (const Line& line : lines) {
    std::vector<std::string> cells = {fit(line.op, paired_op_width, room)};
    for (const auto& [sum, count] : line.totals) {
      cells.push_back(count > 0 ? format_kernel_ms(sum.ms) : "-");
      cells.push_back(format_reach({sum.ms, sum.interval}));
    }
    if (has_ratio) cells.push_back(format_ratio(line.totals[0].sum, line.totals[1].sum));
    add_line(table.grid, std::move(cells));
  }
  if (by_node) add_nodes_column(table.grid, map_list(lines, &Line::nodes), room);
  return table;
}

// Sets the rows that share a model beside one another, by node and by operator. Runtimes fuse
// differently, so a line holds whole kernels: those of every row that have the same main nodes.
// Each row's lines add up to its kernel sum.
std::vector<KernelTable> side_by_side(const Result& result, std::span<const size_t> rows,
                                      Room room) {
  std::map<std::string, std::vector<Side>> by_model;
  for (const size_t row : rows) {
    by_model[result.records[row].point.model].push_back({row, &result.records[row]});
  }
  std::vector<KernelTable> tables;
  for (const auto& [model, all] : by_model) {
    // Where they do not all fit, the first stands beside a few of the others at a time.
    const size_t step = room.is_narrow ? most_terminal_sides - 1 : all.size();
    for (size_t next = 1; next < all.size(); next += step) {
      std::vector<Side> sides = {all.front()};
      std::ranges::copy(std::span(all).subspan(next, std::min(step, all.size() - next)),
                        std::back_inserter(sides));
      tables.push_back(paired_table(sides, true, room));
      tables.push_back(paired_table(sides, false, room));
    }
  }
  return tables;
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
  append(tables, side_by_side(result, rows, room));
  tables.push_back(sums_of(result, rows));
  return tables;
}

std::optional<KernelTable> short_kernel_table(const Result& result, size_t most_lines) {
  constexpr size_t figures_of_a_kernel = 5;
  const std::vector<Record>& records = result.records;
  const Room room{.is_narrow = true, .most_lines = most_lines};
  std::vector<Side> sides;
  for (size_t row = 0; row < records.size(); ++row) {
    if (is_profiled(records[row])) sides.push_back({row, &records[row]});
  }
  if (sides.size() == 1) return kernels_of(*sides.front().record, "", room, figures_of_a_kernel);
  const bool is_one_model = std::ranges::all_of(sides, [&](const Side& side) {
    return side.record->point.model == sides.front().record->point.model;
  });
  if (sides.empty() || sides.size() > most_terminal_sides || !is_one_model) return std::nullopt;
  return paired_table(sides, false, room);
}

std::vector<std::string> leading_operators(const Record& record, size_t most) {
  std::vector<KernelTotal> totals = totals_by_operator(record.kernels);
  if (record.idle_ms) {
    totals.push_back({{.op = "waiting for launches", .ms = *record.idle_ms}});
    std::ranges::stable_sort(totals, std::greater(),
                             [](const KernelTotal& total) { return total.sum.ms; });
  }
  const double whole_ms = profiled_ms(record);
  std::vector<std::string> shares;
  for (const auto& [sum, count] : totals) {
    if (shares.size() == most || sum.ms <= 0) break;
    shares.push_back(fmt::format("{} ({})", shorten(printable(sum.op), op_width),
                                 format_share(sum.ms / whole_ms)));
  }
  return shares;
}

}  // namespace infermeter
