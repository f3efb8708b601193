#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

/// Finds TensorRT's library, and hands the work to the module for its major version: the virtual
/// tables differ from one to the next.
std::unique_ptr<Backend> make_tensorrt_backend();

}  // namespace infermeter
