#pragma once

#include "backends/onnxruntime/runtime.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// The model that a device is tried with, by its file's name. The build writes the definition.
std::map<std::string_view, std::string_view> trial_files();

/// `Backend::check_device`: starts the provider and, on a GPU, runs a small model there.
std::string try_device(const OnnxRuntime& runtime, const SessionConfig& config);

}  // namespace infermeter
