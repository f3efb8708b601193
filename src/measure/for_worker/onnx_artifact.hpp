#pragma once

#include <functional>

#include "base/files.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// Has a back end save the graph that it would run for a configuration.
using Optimiser = std::function<void(const SessionConfig& config, const Path& target)>;

/// Makes the artifact of a back end that `saves_onnx`: its graph for the shapes of `config`, marked
/// with the level and the `layout` of its probe. Past 2 GB, the weights go to `artifact` + `.data`.
void save_onnx_artifact(SessionConfig config, const std::string& layout, const Optimiser& optimise,
                        const Path& artifact);

}  // namespace infermeter
