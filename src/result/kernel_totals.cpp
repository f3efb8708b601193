#include "result/kernel_totals.hpp"

#include <algorithm>

namespace infermeter {
namespace {

std::optional<double> plus(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::optional(*a + *b) : std::nullopt;
}

std::optional<double> share_of(std::optional<double> work, double ms, double billions_per_s) {
  if (!work || ms <= 0 || billions_per_s <= 0) return std::nullopt;
  return *work / ms / 1e6 / billions_per_s;
}

}  // namespace

void KernelTotal::add(const KernelRow& kernel) {
  ++count;
  sum.ms += kernel.ms;
  sum.flops = plus(sum.flops, kernel.flops);
  sum.bytes = plus(sum.bytes, kernel.bytes);
  if (!kernel.interval) sum.interval.reset();
  if (!sum.interval) return;
  sum.interval->low += kernel.interval->low;
  sum.interval->high += kernel.interval->high;
}

KernelTotal total_of(std::span<const KernelRow> kernels) {
  KernelTotal total;
  for (const KernelRow& kernel : kernels) total.add(kernel);
  return total;
}

std::vector<KernelTotal> totals_by_operator(std::span<const KernelRow> kernels) {
  std::map<std::string, KernelTotal> by_name;
  for (const KernelRow& kernel : kernels) by_name[kernel.op].add(kernel);
  std::vector<KernelTotal> totals;
  totals.reserve(by_name.size());
  for (const auto& [op, total] : by_name) totals.emplace_back(total).sum.op = op;
  std::ranges::stable_sort(totals, std::greater(),
                           [](const KernelTotal& total) { return total.sum.ms; });
  return totals;
}

std::optional<double> arithmetic_share(const KernelRow& kernel, const std::optional<Peaks>& peaks) {
  return share_of(kernel.flops, kernel.ms, peaks ? peaks->gflop_per_s : 0);
}

std::optional<double> bandwidth_share(const KernelRow& kernel, const std::optional<Peaks>& peaks) {
  return share_of(kernel.bytes, kernel.ms, peaks ? peaks->gb_per_s : 0);
}

}  // namespace infermeter
