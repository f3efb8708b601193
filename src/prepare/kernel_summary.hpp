#pragma once

#include <optional>

#include "kernels/summary.hpp"
#include "measure/observer.hpp"
#include "measure/runtimes.hpp"

namespace infermeter {

/// Runs the task a few times under the runtime's profiler, if it is in a precision that a runtime
/// may not compute in. Throws CaseFailure.
std::optional<KernelSummary> summarise_task(Runtimes& runtimes, const Task& task);

}  // namespace infermeter
