#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "runtime/backend.hpp"

namespace infermeter {

/// Kernels with their typical times over several processes.
struct KernelTimes {
  std::vector<Kernel> kernels;
  std::vector<std::optional<Interval>> intervals;  ///< 95%, by kernel
};

/// `processes` holds each one's kernels, in the order of time. Runtimes put counters into names, so
/// `identify` gives the part of a kernel's name that stays; kernels that share it go by their
/// order.
KernelTimes pool_kernel_times(std::span<const std::vector<Kernel>> processes,
                              const std::function<std::string(const Kernel&)>& identify);

}  // namespace infermeter
