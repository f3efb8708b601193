#pragma once

#include "backends/onnxruntime/runtime.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// With the provider of the device, if that is not the CPU, which is lent `stream`, if any.
Ort::SessionOptions session_options(const OnnxRuntime& runtime, const SessionConfig& config,
                                    void* stream = nullptr);

/// False for an option that has a call of its own, and for a provider's.
bool is_session_entry(const std::string& key);

/// The artifact of `config`, or else its model.
const std::string& file_of(const SessionConfig& config);

/// Throws UnsupportedError or RunError.
Ort::Session load_session(const OnnxRuntime& runtime, const SessionConfig& config,
                          const Ort::SessionOptions& options);

/// Throws the runtime's error as UnsupportedError or RunError.
[[noreturn]] void rethrow(const Ort::Exception& error);

/// What `action` gives. The runtime's errors in it go through `rethrow`.
auto with_own_errors(const auto& action) {
  try {
    return action();
  } catch (const Ort::Exception& error) {
    rethrow(error);
  }
}

}  // namespace infermeter
