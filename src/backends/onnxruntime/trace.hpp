#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/gpu/cupti.hpp"

namespace infermeter {

/// Gives Kernel::graph_file, for the kernels that need it.
using GraphFile = std::function<std::string()>;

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
std::vector<Kernel> kernels_in_trace(std::string_view trace, const GraphFile& graph_file,
                                     const TraceActivity* activity = nullptr);

}  // namespace infermeter
