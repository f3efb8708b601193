#pragma once

#include <memory>

#include "base/library.hpp"
#include "runtime/backend.hpp"
#include "runtime/gpu/activity.hpp"

namespace infermeter {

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
