#pragma once

#include <string>

#include "base/scratch.hpp"
#include "graph/onnx/onnx_file.hpp"

namespace infermeter {

/// What a model's file would hold.
inline std::string bytes_of(const Model& model) {
  Scratch scratch;
  const Path path = scratch.new_path(".onnx");
  save_onnx(model, path);
  return std::string(map_file(path).view());
}

}  // namespace infermeter
