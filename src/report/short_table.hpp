#pragma once

// The one table of the short output, with a line for each row.

#include <span>
#include <string>
#include <vector>

#include "report/grid.hpp"
#include "report/labels.hpp"
#include "result/record.hpp"

namespace infermeter {

struct ShortTable {
  std::vector<std::string> shared;  ///< what is the same in every row, in place of its column
  std::vector<std::string> lines;   ///< the titles, then each row; none is wider than the terminal
};

/// The rows in `unexplained` failed, and have their reason where their figures would be.
ShortTable short_table(const Result& result, const Labels& labels, std::span<const size_t> rows,
                       std::span<const size_t> unexplained = {});

}  // namespace infermeter
