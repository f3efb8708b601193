#pragma once

#include "backends/onnxruntime/runtime.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// The artifact of `config`, or else its model.
const std::string& file_of(const SessionConfig& config);

/// Throws UnsupportedError or RunError.
Ort::Session load_session(const OnnxRuntime& runtime, const SessionConfig& config,
                          const Ort::SessionOptions& options);

/// Throws the runtime's error as UnsupportedError or RunError.
[[noreturn]] void rethrow(const Ort::Exception& error);

}  // namespace infermeter
