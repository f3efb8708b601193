#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/gpu/activity.hpp"

namespace infermeter {

/// Gives the `accuracy_level` of the MatMulNBits node of that name, where it can be told.
using AccuracyLevels = std::function<std::optional<int64_t>(const std::string& node)>;

/// What a GPU did while a trace was taken.
struct TraceActivity {
  int64_t start_ns;  ///< from which the trace counts
  std::vector<DeviceWork> work;
};

/// The kernels in the text of ONNX Runtime's profiler, in the order in which they ended, each with
/// its median over the whole runs after the first. A node that runs many times, in a loop, is one
/// kernel with the sum of its times, and the time of a node with a subgraph leaves out that of the
/// subgraph's kernels. The trace has only the time that a GPU's node took to launch, so with
/// `activity` such a node gets the time of its work, and copies around the runs are one more
/// kernel.
std::vector<Kernel> kernels_in_trace(std::string_view trace, const AccuracyLevels& accuracy_level,
                                     const TraceActivity* activity = nullptr);

}  // namespace infermeter
