#pragma once

#include <span>
#include <vector>

#include "result/record.hpp"

namespace infermeter {

/// Errors up to this one are rounding, and count as equal.
inline constexpr double rounding_error = 1e-5;

/// Rows of one machine and one size whose speed can be set against their accuracy.
struct TradeOff {
  /// Whether they were scored on the same labels. If not, they are one model at several precisions,
  /// and go by their output error.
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
