#pragma once

#include "backends/tensorrt/api.hpp"

namespace infermeter::trt {

/// Builds an engine for the GPU of `config`, and saves it. An input with open sizes takes its
/// range, or else just its shape. Throws UnsupportedError or RunError.
void build_engine(Api& api, const SessionConfig& config, const Path& file);

}  // namespace infermeter::trt
