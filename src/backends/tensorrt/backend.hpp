#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

/// TensorRT 10 and 11, through our own declarations of their calls.
std::unique_ptr<Backend> make_tensorrt_backend();

}  // namespace infermeter
