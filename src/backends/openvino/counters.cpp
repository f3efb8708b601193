#include "backends/openvino/counters.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace infermeter {
namespace {

// A median resists a disturbed run, but past these limits rounding would cost more than that gains.
constexpr int64_t most_single_runs = 16;
constexpr double least_single_ms = 0.05;

}  // namespace

void Counters::count_run() {
  if (++runs_ > most_single_runs) return;
  for (const Kernel& kernel : read_means()) {
    if (kernel.ms == 0 && !totals_ms_.contains(kernel.name)) continue;
    std::vector<double>& totals = totals_ms_[kernel.name];
    totals.resize(runs_, 0);
    totals.back() = kernel.ms * static_cast<double>(runs_);
  }
}

std::vector<Kernel> Counters::kernels(bool needs_times) const {
  std::vector<Kernel> kernels = read_means();
  // A node whose mean falls below a microsecond is said not to have run.
  std::erase_if(kernels, [&](const Kernel& kernel) {
    return kernel.ms == 0 && !totals_ms_.contains(kernel.name) &&
           (needs_times || !Arithmetic::is_product(kernel));
  });
  if (runs_ < 2) return kernels;
  const auto runs = static_cast<double>(runs_);
  for (Kernel& kernel : kernels) {
    const auto found = totals_ms_.find(kernel.name);
    const std::vector<double> totals = found == totals_ms_.end() ? std::vector{0.0} : found->second;
    kernel.ms = std::max(0.0, (kernel.ms * runs - totals.front()) / (runs - 1));
    if (kernel.ms < least_single_ms || totals.size() < 2) continue;
    std::vector<double> singles(totals.size());
    std::adjacent_difference(totals.begin(), totals.end(), singles.begin());
    kernel.ms = std::max(0.0, median({singles.begin() + 1, singles.end()}));
  }
  return kernels;
}

std::vector<Kernel> Counters::read_means() const {
  std::vector<Kernel> kernels;
  for_each_node(api_, request_, [&](const ov_profiling_info_t& node) {
    // The nodes that were fused into a kernel follow it, and have no implementation of their own.
    if (!kernels.empty() && node.status != ov_profiling_info_t::EXECUTED &&
        std::string_view(node.exec_type) == "undef") {
      kernels.back().name.append(" + ").append(node.node_name);
      return;
    }
    kernels.push_back(arithmetic_.kernel_of(node));
    kernels.back().ms = static_cast<double>(node.real_time) / 1000;
  });
  return kernels;
}

}  // namespace infermeter
