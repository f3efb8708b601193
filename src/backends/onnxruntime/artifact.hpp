#pragma once

#include "backends/onnxruntime/runtime.hpp"
#include "base/scratch.hpp"
#include "graph/core/model.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// The graph that the runtime would run. Its weights are views of files in `scratch`.
Model optimised_model(const OnnxRuntime& runtime, const SessionConfig& config, Scratch& scratch);

/// Saves that graph for the shapes of `config`. Past 2 GB, the weights go to `artifact` + `.data`.
void save_optimised_model(const OnnxRuntime& runtime, const SessionConfig& config,
                          const Path& artifact);

/// The highest level that was applied to a session's graph, now or when its file was saved. Throws
/// UnsupportedError when it was saved in the layout of another kind of processor.
std::string applied_optimization(const Ort::Session& session, const SessionConfig& config);

}  // namespace infermeter
