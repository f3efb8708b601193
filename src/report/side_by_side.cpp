#include "report/side_by_side.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "report/kernel_cells.hpp"
#include "result/axes.hpp"
#include "result/kernel_totals.hpp"

namespace infermeter {
namespace {

constexpr size_t most_terminal_sides = 3;
constexpr size_t paired_op_width = 18;
constexpr size_t title_width = 14;

struct Side {
  size_t row;
  const Record* record;
};

struct Line {
  std::string op;
  std::vector<std::string> nodes;
  std::vector<KernelTotal> totals;  // by side

  double slowest_ms() const {
    return std::ranges::max(totals, {}, [](const KernelTotal& total) { return total.sum.ms; })
        .sum.ms;
  }
};

// Sets of main nodes, joined wherever one kernel holds two of them. Lesser nodes do not join sets,
// as an activation that went with the kernel before it here and the one after it there would chain
// the whole model together.
class MainNodes {
 public:
  explicit MainNodes(std::span<const Side> sides) {
    const auto for_each_kernel = [&](const auto& visit) {
      for (const Side& side : sides) {
        for (const KernelRow& kernel : side.record->kernels) {
          if (!kernel.nodes.empty()) visit(kernel);
        }
      }
    };
    for_each_kernel([&](const KernelRow& kernel) { leaders_[kernel.nodes[0]] = kernel.nodes[0]; });
    for_each_kernel([&](const KernelRow& kernel) {
      for (const std::string& node : kernel.nodes) {
        if (leaders_.contains(node)) leaders_[leader_of(node)] = leader_of(kernel.nodes[0]);
      }
    });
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
      const bool leads = kernel.ms > line.slowest_ms();
      if (leads) line.op = kernel.op;
      line.totals[side].add(kernel);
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

// Its number, and the settings in which it differs from the others.
std::string title_of(const Side& side, std::span<const Side> sides) {
  std::string title = fmt::format("#{}", side.row + 1);
  for (const Axis& axis : axes()) {
    const std::string own = axis.text(side.record->point);
    const auto differs = [&](const Side& other) { return axis.text(other.record->point) != own; };
    if (std::ranges::none_of(sides, differs)) continue;
    title += axis.is_number() ? fmt::format(" {} {}", axis.name, own) : " " + own;
  }
  return title;
}

std::string format_ratio(const KernelRow& a, const KernelRow& b) {
  if (a.ms <= 0 || b.ms <= 0) return "-";
  const bool overlap = a.interval && b.interval && a.interval->low <= b.interval->high &&
                       b.interval->low <= a.interval->high;
  return format_figure(b.ms / a.ms) + (overlap ? " tie" : "");
}

KernelTable table_of(std::span<const Side> sides, bool by_node, Room room) {
  const auto fit = [&](const std::string& text, size_t width) {
    return room == Room::terminal ? shorten(printable(text), width) : text;
  };
  KernelTable table{by_node ? "side by side, by node" : "side by side, by operator",
                    {{"operator", true}}};
  for (const Side& side : sides) {
    table.grid.insert(table.grid.end(), {{fit(title_of(side, sides), title_width)}, {"95%"}});
  }
  const bool has_ratio = sides.size() == 2;
  if (has_ratio)
    table.grid.push_back({fmt::format("#{}/#{}", sides[1].row + 1, sides[0].row + 1), true});
  std::vector<Line> lines = paired_lines_of(sides, by_node);
  lines.resize(lines_to_show(lines.size(), room, table));
  std::vector<std::vector<std::string>> nodes;
  for (const Line& line : lines) {
    std::vector<std::string> cells = {fit(line.op, paired_op_width)};
    for (const auto& [sum, count] : line.totals) {
      cells.push_back(count > 0 ? format_kernel_ms(sum.ms) : "-");
      cells.push_back(format_reach({sum.ms, sum.interval}));
    }
    if (has_ratio) cells.push_back(format_ratio(line.totals[0].sum, line.totals[1].sum));
    add_line(table.grid, std::move(cells));
    nodes.push_back(line.nodes);
  }
  if (by_node) add_nodes_column(table.grid, nodes, room);
  return table;
}

}  // namespace

std::vector<KernelTable> side_by_side(const Result& result, std::span<const size_t> rows,
                                      Room room) {
  std::map<std::string, std::vector<Side>> by_model;
  for (const size_t row : rows) {
    by_model[result.records[row].point.model].push_back({row, &result.records[row]});
  }
  std::vector<KernelTable> tables;
  for (const auto& [model, all] : by_model) {
    // Where they do not all fit, the first stands beside a few of the others at a time.
    const size_t step = room == Room::terminal ? most_terminal_sides - 1 : all.size();
    for (size_t next = 1; next < all.size(); next += step) {
      std::vector<Side> sides = {all.front()};
      std::ranges::copy(std::span(all).subspan(next, std::min(step, all.size() - next)),
                        std::back_inserter(sides));
      tables.push_back(table_of(sides, true, room));
      tables.push_back(table_of(sides, false, room));
    }
  }
  return tables;
}

}  // namespace infermeter
