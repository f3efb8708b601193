#pragma once

#include <span>
#include <string>
#include <vector>

#include "record/breakdown.hpp"

namespace infermeter {

struct OperatorTime {
  std::string op;
  int64_t kernels = 0;
  double ms = 0;
  std::map<std::string, double> ms_by_source{};  ///< under an empty name when it was measured here
};

/// The kernels summed by operator, from the slowest.
std::vector<OperatorTime> operator_times(std::span<const KernelRow> kernels);

double total_ms(std::span<const KernelRow> kernels);

}  // namespace infermeter
