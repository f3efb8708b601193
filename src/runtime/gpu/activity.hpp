#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace infermeter {

// All of these times are nanoseconds on the system's real-time clock.

/// A kernel, copy or fill that a GPU ran.
struct DeviceWork {
  int64_t launched_ns;  ///< when the host asked for it
  int64_t start_ns;
  int64_t end_ns;
};

/// A stretch of the host's time, such as the execution of a node. Its ends belong to it.
struct HostSpan {
  int64_t start_ns;
  int64_t end_ns;
};

/// For each span, how long the GPU was busy with what was launched in it and in no span inside it.
/// Kernels that ran at once count once. Spans come in the order of their ends, inner ones first.
std::vector<double> busy_ms_by_span(std::span<const HostSpan> spans, std::vector<DeviceWork> work);

}  // namespace infermeter
