#include "measure/staged_run.hpp"

#include "base/tensor_pack.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/onnx_file.hpp"

namespace infermeter {

StagedRun::StagedRun(Runtimes& runtimes, SessionConfig base, const Model& model,
                     const TensorMap& inputs)
    : task_{std::move(base)} {
  const auto new_file = [&](std::string_view suffix) {
    return files_.emplace_back(runtimes.scratch().new_path(suffix)).path();
  };
  SessionConfig& config = task_.config;
  config.precision = precision_of(model);
  config.outputs = names_of(model.graph.outputs);
  for (const auto& [name, tensor] : inputs) config.input_shapes[name] = tensor.shape;
  const WeightFile weights(model, new_file(".weights"));
  config.model_path = new_file(".onnx");
  save_onnx(model, config.model_path, &weights);
  task_.inputs = new_file(".pack");
  write_pack(task_.inputs, inputs);

  const Capabilities& backend = runtimes.capabilities(config.backend);
  if (!backend.compiles_ahead) return;
  const Path artifact = new_file(backend.artifact_extension);
  runtimes.compile(config, {artifact});
  config.artifact_path = artifact;
}

}  // namespace infermeter
