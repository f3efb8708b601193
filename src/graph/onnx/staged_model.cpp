#include "graph/onnx/staged_model.hpp"

#include "graph/core/graph.hpp"

namespace infermeter {
namespace {

// Less than this is written sooner than a runtime loads it.
constexpr size_t notable_bytes = size_t{8} << 20U;

size_t bytes_outside(const WeightFile* weights, const Model& model) {
  size_t bytes = 0;
  for_each_tensor(model.graph, [&](const std::string&, const Tensor& tensor) {
    if (weights == nullptr || (WeightFile::belongs_outside(tensor) && !weights->place_of(tensor)))
      bytes += tensor.bytes.size();
  });
  return bytes;
}

}  // namespace

bool needs_external_data(const Model& model) {
  return bytes_outside(nullptr, model) > size_t{1} << 30U;
}

StagedModel::StagedModel(const Model& model, Scratch& scratch)
    : StagedModel(model, scratch,
                  needs_external_data(model) ? std::make_shared<Weights>(model, scratch, nullptr)
                                             : nullptr) {}

StagedModel::StagedModel(const Model& model, Scratch& scratch,
                         std::shared_ptr<const Weights> weights)
    : graph_(scratch.new_path(".onnx")), weights_(std::move(weights)) {
  save_onnx(model, graph_.path(), weights_ ? &weights_->places : nullptr);
}

std::string StagedModel::digest() const {
  return infermeter::digest(map_file(graph_.path())) +
         (weights_ ? infermeter::digest(map_file(weights_->file.path())) : "");
}

StagedModel Stager::stage(const Model& variant) {
  if (bytes_outside(nullptr, variant) < notable_bytes) return {variant, scratch_};
  if (!latest_ || bytes_outside(&latest_->places, variant) >= notable_bytes)
    latest_ = std::make_shared<StagedModel::Weights>(variant, scratch_, &base_());
  return {variant, scratch_, latest_};
}

}  // namespace infermeter
