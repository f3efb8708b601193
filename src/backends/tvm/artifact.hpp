#pragma once

#include "base/files.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

// An artifact is the shared library that TVM exported, followed by a description in JSON and by a
// footer with a digest of both. Loaders ignore what follows a library, so TVM itself can load it.

/// One call of a kernel in the library's `main`.
struct TvmCall {
  std::string symbol;
  std::vector<std::string> values;  ///< those of the ONNX graph that it computes
  std::string precision;
};

struct TvmArtifact {
  std::string version;
  std::string device;
  std::string target;
  std::string processor;               ///< LLVM's name for the CPU, or the CUDA architecture
  std::vector<std::string> cpu_flags;  ///< those of /proc/cpuinfo that the code may use
  std::string pipeline;
  std::string precision;
  std::map<std::string, int64_t> kernels_by_precision;
  Signature signature;           ///< in the order of the library's `main`
  bool parallel = false;         ///< whether any loop runs on the thread pool
  std::vector<TvmCall> calls{};  ///< in their order; none where the compiler could not follow them
};

/// Writes atomically.
void write_tvm_artifact(const Path& path, const Blob& library, std::string_view description);

/// Runs none of the file's code. Throws RunError for a file that is damaged or foreign, and
/// UnsupportedError for one whose instructions this processor lacks.
TvmArtifact read_tvm_artifact(const Path& path);

}  // namespace infermeter
