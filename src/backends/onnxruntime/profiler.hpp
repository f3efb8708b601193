#pragma once

#include "backends/onnxruntime/runtime.hpp"
#include "base/scratch.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// The trace of one session, in a folder that goes with this object. It must outlive the session,
/// which writes the trace when it ends.
class Profiler {
 public:
  explicit Profiler(Ort::SessionOptions& options);

  /// Ends the trace and gives the last run's kernels.
  std::vector<Kernel> finish(Ort::Session& session, const OnnxRuntime& runtime,
                             const SessionConfig& config);

 private:
  Scratch scratch_;
};

}  // namespace infermeter
