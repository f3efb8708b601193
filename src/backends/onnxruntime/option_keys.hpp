#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

/// A refusal for each of the user's options that the runtime would accept and then ignore. `probe`
/// has its library and its devices.
std::vector<std::string> unknown_onnxruntime_options(const RuntimeSettings& settings,
                                                     const Probe& probe);

}  // namespace infermeter
