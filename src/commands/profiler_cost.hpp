#pragma once

#include "measure/runtimes.hpp"

namespace infermeter {

/// Where a runtime's profiler is wrong about any model. It is measured on networks of our own, so
/// that the sum of a model's corrected kernels can still disagree with the time of its call.
struct ProfilerCost {
  double kernel_ms = 0;  ///< what it adds to each kernel, or drops by rounding if negative
  double call_ms = 0;    ///< what it does not see of a call
};

/// On the CPU, for a model with about that many kernels, and inputs and outputs together. Throws
/// CaseFailure.
ProfilerCost measure_profiler_cost(Runtimes& runtimes, const SessionConfig& base, int64_t kernels,
                                   int64_t ports);

}  // namespace infermeter
