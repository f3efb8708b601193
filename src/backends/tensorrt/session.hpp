#pragma once

#include "backends/tensorrt/api.hpp"

namespace infermeter::trt {

/// Loads the engine at `config.artifact_path`. Its streams share it, each with a context of its
/// own. Throws UnsupportedError or RunError.
std::unique_ptr<Session> load_session(Api& api, const SessionConfig& config);

}  // namespace infermeter::trt
