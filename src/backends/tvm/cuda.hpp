#pragma once

#include <cstdint>
#include <string>

#include "backends/tvm/api.hpp"

namespace infermeter {

struct TvmGpu {
  std::string name;
  std::string driver;
  int64_t capability = 0;  ///< 86 for compute capability 8.6
  Path runtime_folder;     ///< that of the CUDA runtime library
};

/// Loads TVM's CUDA runtime and tries one GPU. Throws UnsupportedError with the cause and the
/// remedy.
TvmGpu open_tvm_gpu(const TvmApi& api, int64_t index);

}  // namespace infermeter
