#pragma once

#include "backends/onnxruntime/runtime.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

std::unique_ptr<Session> make_onnxruntime_session(const OnnxRuntime& runtime,
                                                  const SessionConfig& config);

}  // namespace infermeter
