#pragma once

#include "base/scratch.hpp"
#include "graph/core/model.hpp"

namespace infermeter {

/// Whether the model's tensors are too near ONNX's limit of 2 GB to go inside its file.
bool needs_external_data(const Model& model);

/// A model with weights of its own, in scratch files that go with this object.
class StagedModel {
 public:
  StagedModel(const Model& model, Scratch& scratch);

  const Path& path() const { return graph_.path(); }
  std::string digest() const;

 private:
  ScratchFile graph_;
  ScratchFile weights_;
};

}  // namespace infermeter
