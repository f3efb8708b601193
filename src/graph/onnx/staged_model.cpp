#include "graph/onnx/staged_model.hpp"

#include "graph/core/graph.hpp"
#include "graph/onnx/onnx_file.hpp"

namespace infermeter {

bool needs_external_data(const Model& model) {
  size_t bytes = 0;
  for_each_tensor(model.graph,
                  [&](const std::string&, const Tensor& tensor) { bytes += tensor.bytes.size(); });
  return bytes > size_t{1} << 30U;
}

StagedModel::StagedModel(const Model& model, Scratch& scratch) : graph_(scratch.new_path(".onnx")) {
  std::optional<WeightFile> weights;
  if (needs_external_data(model)) {
    weights_ = ScratchFile(scratch.new_path(".weights"));
    weights.emplace(model, weights_.path());
  }
  save_onnx(model, graph_.path(), weights ? &*weights : nullptr);
}

std::string StagedModel::digest() const {
  return infermeter::digest(map_file(graph_.path())) +
         (weights_.path().empty() ? "" : infermeter::digest(map_file(weights_.path())));
}

}  // namespace infermeter
