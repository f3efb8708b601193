#include "report/operator_times.hpp"

#include <algorithm>

namespace infermeter {

std::vector<OperatorTime> operator_times(std::span<const KernelRow> kernels) {
  std::vector<OperatorTime> times;
  for (const KernelRow& kernel : kernels) {
    auto time = std::ranges::find(times, kernel.op, &OperatorTime::op);
    if (time == times.end()) time = times.insert(time, {kernel.op});
    ++time->kernels;
    time->ms += kernel.ms;
    time->ms_by_source[kernel.source] += kernel.ms;
  }
  std::ranges::stable_sort(times, std::greater(), &OperatorTime::ms);
  return times;
}

double total_ms(std::span<const KernelRow> kernels) {
  double ms = 0;
  for (const KernelRow& kernel : kernels) ms += kernel.ms;
  return ms;
}

}  // namespace infermeter
