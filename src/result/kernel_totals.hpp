#pragma once

#include <span>
#include <vector>

#include "result/breakdown.hpp"

namespace infermeter {

/// Some kernels taken together.
struct KernelTotal {
  /// Their sum. Their times rise and fall together, so the ends of their intervals add up. The work
  /// is known only if that of each is.
  KernelRow sum{.flops = 0, .bytes = 0, .interval = Interval{}};
  int64_t count = 0;

  void add(const KernelRow& kernel);
};

KernelTotal total_of(std::span<const KernelRow> kernels);
/// One for each operator, the slowest first.
std::vector<KernelTotal> totals_by_operator(std::span<const KernelRow> kernels);

/// A kernel's rates as shares of the machine's peaks, where both are known.
std::optional<double> arithmetic_share(const KernelRow& kernel, const std::optional<Peaks>& peaks);
std::optional<double> bandwidth_share(const KernelRow& kernel, const std::optional<Peaks>& peaks);

}  // namespace infermeter
