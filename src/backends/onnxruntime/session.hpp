#pragma once

#include "backends/onnxruntime/runtime.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// The model that a device is tried with, by its file's name. The build writes the definition.
std::map<std::string_view, std::string_view> trial_files();

std::unique_ptr<Session> make_onnxruntime_session(const OnnxRuntime& runtime,
                                                  const SessionConfig& config);

}  // namespace infermeter
