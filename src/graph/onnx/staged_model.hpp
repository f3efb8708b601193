#pragma once

#include <functional>
#include <memory>

#include "base/scratch.hpp"
#include "graph/core/model.hpp"
#include "graph/onnx/onnx_file.hpp"

namespace infermeter {

/// Whether the model's tensors are too near ONNX's limit of 2 GB to go inside its file.
bool needs_external_data(const Model& model);

/// A model in scratch files that go with this object.
class StagedModel {
 public:
  /// With weights of its own.
  StagedModel(const Model& model, Scratch& scratch);

  const Path& path() const { return graph_.path(); }
  /// Of a model with weights of its own.
  std::string digest() const;

 private:
  friend class Stager;
  struct Weights {
    Weights(const Model& model, Scratch& scratch, const WeightFile* base)
        : file(scratch.new_path(".weights")), places(model, file.path(), base) {}
    ScratchFile file;
    WeightFile places;
  };
  StagedModel(const Model& model, Scratch& scratch, std::shared_ptr<const Weights> weights);

  ScratchFile graph_;
  std::shared_ptr<const Weights> weights_;
};

/// Stages many variants of one model, without writing again the weights that they share.
class Stager {
 public:
  /// Gives the file of the original's weights, in the same scratch folder. Only a large model asks.
  using Base = std::function<const WeightFile&()>;
  Stager(Scratch& scratch, Base base) : scratch_(scratch), base_(std::move(base)) {}

  StagedModel stage(const Model& variant);

 private:
  Scratch& scratch_;
  Base base_;
  std::shared_ptr<const StagedModel::Weights> latest_;
};

}  // namespace infermeter
