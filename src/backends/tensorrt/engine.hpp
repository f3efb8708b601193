#pragma once

#include "backends/tensorrt/api.hpp"
#include "backends/tensorrt/engine_facts.hpp"

namespace infermeter {

/// The network of the self-test, by its file's name. The build writes the definition.
std::map<std::string_view, std::string_view> self_test_files();

namespace trt {

/// Builds an engine for the GPU of `config`, and saves it. An input with open sizes takes its
/// range, or else just its shape. Throws UnsupportedError or RunError.
void build_engine(Api& api, const SessionConfig& config, const Path& file);

/// A saved engine, loaded on the current GPU.
struct LoadedEngine {
  Owned<Runtime> runtime;  ///< it must outlive the engine
  Owned<Engine> engine;
  Signature signature;
  std::vector<ShapeProfile> profiles;
};

/// Throws RunError for a damaged or foreign file, and UnsupportedError for an input or an output
/// that is no row-major tensor on the device.
LoadedEngine read_engine(Api& api, const Path& file);

/// Loads the engine at `config.artifact_path`. Its streams share it, each with a context of its
/// own. Throws UnsupportedError or RunError.
std::unique_ptr<Session> load_session(Api& api, const SessionConfig& config);

}  // namespace trt
}  // namespace infermeter
