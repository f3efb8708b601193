#pragma once

// The tables of `profile`, for the terminal and for Markdown. Rows are numbered from 1.

#include <string>
#include <vector>

#include "report/grid.hpp"
#include "result/record.hpp"

namespace infermeter {

/// In the terminal's room, a table has only its slowest lines, and long names are shortened.
enum class Room { terminal, unlimited };

struct KernelTable {
  std::string title;
  Grid grid;
  std::string note{};
};

/// Whether the row has kernels that were measured.
bool is_profiled(const Record& record);

/// For each profiled row its kernels and its operators; then rows of the same model side by side;
/// then each row's kernel sum beside its unprofiled latency. None for any other result.
std::vector<KernelTable> kernel_tables(const Result& result, Room room);

}  // namespace infermeter
