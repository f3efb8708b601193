#pragma once

#include "backends/onnxruntime/runtime.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// `Backend::check_device`: starts the provider and, on a GPU, runs a small model there.
std::string try_device(const OnnxRuntime& runtime, const SessionConfig& config);

}  // namespace infermeter
