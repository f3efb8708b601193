#pragma once

#include <onnxruntime_cxx_api.h>

#include "runtime/backend.hpp"

namespace infermeter {

Ort::SessionOptions session_options(const SessionConfig& config);

/// Whether an option is set through a call of its own, and not as a session configuration entry.
bool is_named_onnxruntime_option(const std::string& key);

}  // namespace infermeter
