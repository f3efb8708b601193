#pragma once

#include <memory>

#include "base/library.hpp"
#include "runtime/backend.hpp"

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

struct Busy {
  double ms = 0;
  int64_t launches = 0;
};

/// For each span, how long the GPU was busy with what was launched in it and in no span inside it.
/// Kernels that ran at once count once. Spans come in the order of their ends, inner ones first.
std::vector<Busy> busy_by_span(std::span<const HostSpan> spans, std::vector<DeviceWork> work);

/// Records all that this process runs on NVIDIA GPUs, through CUPTI. One may live at a time.
class ActivityRecorder {
 public:
  /// Takes the CUPTI that belongs to the CUDA runtime in use. Throws UnsupportedError, with the
  /// package to install, when there is none or it may not record.
  explicit ActivityRecorder(bool needs_all);
  ActivityRecorder(const ActivityRecorder&) = delete;
  ActivityRecorder& operator=(const ActivityRecorder&) = delete;
  ~ActivityRecorder();

  /// What has run since the last call. The GPU must have finished it. Throws RunError when records
  /// were lost, and all are needed.
  std::vector<DeviceWork> take();

 private:
  Library cupti_;
  bool needs_all_;
};

/// A recorder for a session that profiles. Null if there can be none, and the session can do
/// without its kernels' times.
std::unique_ptr<ActivityRecorder> record_activity(const SessionConfig& config);

}  // namespace infermeter
