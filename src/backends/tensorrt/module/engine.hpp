#pragma once

#include "backends/tensorrt/engine_facts.hpp"
#include "backends/tensorrt/module/api.hpp"

namespace infermeter {

/// A saved engine, loaded on the current GPU.
struct Engine {
  std::unique_ptr<nvinfer1::IRuntime> runtime;  ///< it must outlive the engine
  std::unique_ptr<nvinfer1::ICudaEngine> engine;
  Signature signature;
  std::vector<ShapeProfile> profiles;
};

/// Throws RunError for a damaged or foreign file, and UnsupportedError for an input or an output
/// that is no row-major tensor on the device.
Engine read_engine(const Library& nvinfer, TensorRtLog& log, const Path& file);

}  // namespace infermeter
