#include "report/kernel_cells.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "result/figures.hpp"

namespace infermeter {
namespace {

constexpr size_t most_terminal_lines = 12;
constexpr size_t least_nodes_width = 12;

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

}  // namespace

std::string format_reach(const Estimate& time) {
  return time.value > 0 ? format_in(Unit::half_width, time.known_width()) : "-";
}

std::string format_kernel_ms(double ms) { return ms > 0 ? format_ms(ms) : "0"; }

void add_nodes_column(Grid& grid, const std::vector<std::vector<std::string>>& nodes, Room room) {
  Column column{"nodes", true};
  const size_t used = grid_width(grid) + 2;
  const size_t width = std::max(terminal_width, used + least_nodes_width) - used;
  for (const std::vector<std::string>& names : nodes) {
    if (names.empty()) {
      column.cells.emplace_back("-");
    } else {
      column.cells.push_back(room == Room::terminal ? fit_names(names, width) : join(names, ", "));
    }
  }
  grid.push_back(std::move(column));
}

size_t lines_to_show(size_t lines, Room room, KernelTable& table) {
  if (room == Room::unlimited || lines <= most_terminal_lines) return lines;
  table.note = fmt::format("and {} more; --markdown lists them all", lines - most_terminal_lines);
  return most_terminal_lines;
}

}  // namespace infermeter
