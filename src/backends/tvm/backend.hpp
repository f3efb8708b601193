#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

inline Capabilities tvm_capabilities() {
  return {.usual_gpu = "cuda",
          .artifact_extension = ".so",
          .compiles_ahead = true,
          .emits_source = true,
          .compiles_side_by_side = true,
          .needs_tuning = true};
}

std::unique_ptr<Backend> make_tvm_backend();

}  // namespace infermeter
