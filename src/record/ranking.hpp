#pragma once

#include <span>
#include <vector>

#include "record/record.hpp"

namespace infermeter {

enum class Rank { none, best, tie };

/// Whether a measured row can be told from another, and takes longer.
bool is_slower(const Record& row, const Record& than);

/// Marks the fastest among rows that do the same work: one model at one size or, where each model
/// has a single such row, all models at that size. If others cannot be told apart from the
/// fastest, they and it tie. A row with a large error, or of speed only, is never marked, and nor
/// are the rows of a result that has verdicts of its own.
std::vector<Rank> rank_records(const Result& result);

/// Where throughput stops growing in a sweep of three or more batch sizes.
struct Plateau {
  size_t knee;   ///< the row of the smallest batch within 10% of the peak
  size_t peak;   ///< the row with the most samples a second
  bool reached;  ///< false when only the largest batch is that close
};

/// One for each group of rows that differ only in batch.
std::vector<Plateau> find_plateaus(std::span<const Record> records);

}  // namespace infermeter
