#pragma once

#include "backends/onnxruntime/providers.hpp"
#include "base/scratch.hpp"
#include "runtime/backend.hpp"
#include "runtime/gpu/cupti.hpp"

namespace infermeter {

/// The trace of one session, in a folder that goes with this object. It must outlive the session,
/// which writes the trace when it ends.
class Profiler {
 public:
  /// Throws UnsupportedError when the kernels' times are needed, and only those of their launches
  /// can be had.
  Profiler(const Provider& provider, const SessionConfig& config, Ort::SessionOptions& options);

  /// Ends the trace and gives the last run's kernels.
  std::vector<Kernel> finish(Ort::Session& session, const OnnxRuntime& runtime,
                             const SessionConfig& config);

 private:
  Scratch scratch_;
  std::unique_ptr<ActivityRecorder> recorder_;
  bool has_times_;
};

}  // namespace infermeter
