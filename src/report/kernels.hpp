#pragma once

// The tables of `profile`, for the terminal and for Markdown. Rows are numbered from 1.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/grid.hpp"
#include "result/record.hpp"

namespace infermeter {

struct Room {
  bool is_narrow = false;  ///< whether long names are shortened, to fit the terminal
  size_t most_lines = SIZE_MAX;
};

struct KernelTable {
  std::string title;
  Grid grid;
  std::string note{};
  std::string line_noun = "kernel";  ///< what a line stands for
  size_t left_out = 0;               ///< the quickest lines, for which there was no room
};

/// Whether the row has kernels that were measured.
bool is_profiled(const Record& record);

/// For each profiled row its kernels and its operators; then rows of the same model side by side;
/// then each row's kernel sum beside its unprofiled latency. None for any other result.
std::vector<KernelTable> kernel_tables(const Result& result, Room room);

/// The one table that says most: a lone row's slowest kernels, or the operators of two or three
/// rows of one model side by side. There is none for any other rows.
std::optional<KernelTable> short_kernel_table(const Result& result, size_t most_lines);

/// `Conv (62%)`, for the operators that take most of a row's time.
std::vector<std::string> leading_operators(const Record& record, size_t most = 3);

}  // namespace infermeter
