#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

inline Capabilities openvino_capabilities() {
  return {.reads = {"onnx", "paddle"},
          .artifact_extension = ".blob",
          .int8 = Int8Kernels::chained,
          .computes_half_on_cpu = true};
}

std::unique_ptr<Backend> make_openvino_backend();

}  // namespace infermeter
