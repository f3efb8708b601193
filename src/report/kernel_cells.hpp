#pragma once

// What the tables of kernels share.

#include <string>
#include <vector>

#include "report/kernels.hpp"

namespace infermeter {

/// `±1.2%`, or `-` without an interval.
std::string format_reach(const Estimate& time);
/// `0` for a time that the profiler could not tell from none.
std::string format_kernel_ms(double ms);

/// Gives a table a last column with the nodes of each line, as many as there is room for.
void add_nodes_column(Grid& grid, const std::vector<std::vector<std::string>>& nodes, Room room);

/// How many of a table's lines are shown. If that is not all, its note says where the rest are.
size_t lines_to_show(size_t lines, Room room, KernelTable& table);

}  // namespace infermeter
