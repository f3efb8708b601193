#pragma once

#include <span>
#include <vector>

#include "result/record.hpp"

namespace infermeter {

enum class Rank { none, best, tie };

/// Empty for `none`.
std::string_view name_of(Rank rank);

/// Whether a measured row can be told from another, and takes longer.
bool is_slower(const Record& row, const Record& than);

/// False for a row with a large or unknown error, of speed only, or whose precision did not run.
bool can_be_recommended(const Record& record);

/// Two or more measured rows that do the same work on one machine.
struct Rivals {
  std::vector<size_t> rows;
  /// Of those that can be recommended, the fastest, and then any that cannot be told apart from it.
  /// Unchecked rows compete only where all are of one file.
  std::vector<size_t> winners{};
  std::optional<size_t> runner_up{};  ///< the next that can be recommended
};

/// Rivals are one model at one size, with the files that are judged against it, or, where each
/// model has a single such row, all models at that size.
std::vector<Rivals> find_rivals(std::span<const Record> records);

/// By row: a lone winner is the best, and several tie.
std::vector<Rank> rank_rivals(std::span<const Rivals> groups, size_t rows);
/// The same, but a result that has verdicts of its own is marked by those alone.
std::vector<Rank> rank_records(const Result& result);

/// What throughput does by the end of a sweep. It is `unclear` where the intervals allow several.
enum class Course { rises, levels, falls, unclear };

/// Where throughput stops growing in a sweep of three or more batch sizes.
struct Plateau {
  size_t knee;  ///< the row of the smallest batch within 10% of the peak
  size_t peak;  ///< the row with the most samples a second
  size_t last;  ///< the row of the largest batch
  Course course;
};

/// One for each group of rows that differ only in batch.
std::vector<Plateau> find_plateaus(std::span<const Record> records);

/// Rows of one machine and one size whose speed can be set against their accuracy.
struct TradeOff {
  /// Whether they were scored on the same labels. If not, they are one model in several precisions
  /// or files, and go by their output error.
  bool by_top1 = false;
  std::vector<size_t> rows;  ///< from the fastest
  /// Those that can be recommended, and that no such row beats: by being as accurate and surely
  /// faster, or more accurate and at least as fast.
  std::vector<size_t> best{};
};

std::vector<TradeOff> find_trade_offs(std::span<const Record> records);

/// Top-1 with Wilson's 95% interval, for other samples like these.
Estimate estimate_top1(const Accuracy& accuracy);

}  // namespace infermeter
