#pragma once

#include "backends/onnxruntime/runtime.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// As Probe::layout.
std::string host_layout();

/// Saves the graph that the runtime would run. Its weights may go to `target` + `.data`.
void save_optimised_graph(const OnnxRuntime& runtime, const SessionConfig& config,
                          const Path& target);

/// The highest level that was applied to a session's graph, now or when its file was saved. Throws
/// UnsupportedError when it was saved in the layout of another kind of processor.
std::string applied_optimization(const Ort::Session& session, const SessionConfig& config);

}  // namespace infermeter
