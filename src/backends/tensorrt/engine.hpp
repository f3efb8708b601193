#pragma once

#include "backends/tensorrt/api.hpp"
#include "backends/tensorrt/engine_facts.hpp"

namespace infermeter::trt {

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

}  // namespace infermeter::trt
