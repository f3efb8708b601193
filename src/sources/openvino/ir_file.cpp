#include "sources/openvino/ir_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/using_file.hpp"
#include "sources/openvino/layers.hpp"
#include "sources/openvino/translation.hpp"

namespace infermeter {
namespace {

constexpr const char* obstacle_key = "infermeter.obstacle";

// A language model joins each call's keys and values to those that it has kept.
bool has_growing_state(const std::vector<ir::Layer>& layers) {
  return std::ranges::any_of(layers, [&](const ir::Layer& layer) {
    return layer.type == "Assign" && !layer.inputs.empty() && !is_known(layer.inputs[0].shape) &&
           layers[layer.sources[0].layer].type == "Concat";
  });
}

bool has_weights(const std::vector<ir::Layer>& layers) {
  return std::ranges::any_of(
      layers, [](const ir::Layer& layer) { return layer.type == "Const" || !layer.inner.empty(); });
}

}  // namespace

bool is_ir_path(const Path& path) { return lower(path.extension().string()) == ".xml"; }

ModelFile load_ir(const Path& path) {
  ModelFile file{.bytes = map_file(path)};
  const Path weights_file = std::filesystem::absolute(path).replace_extension(".bin");
  std::optional<Blob> weights;
  if (std::filesystem::exists(weights_file))
    weights = file.external_files[weights_file] = map_file(weights_file);
  using_file(path, [&] {
    const std::vector<ir::Layer> layers = ir::read_layers(file.bytes.view());
    file.model = ir::translate(layers, weights);
    if (has_growing_state(layers)) {
      file.model.metadata[obstacle_key] =
          "it keeps a state that grows with every call, so no two calls do the same work; export "
          "it with that state as inputs and outputs, as by `optimum-cli export openvino "
          "--disable-stateful`";
    }
    if (!weights && has_weights(layers)) {
      file.model.metadata[obstacle_key] =
          fmt::format("running it needs its weights, and there is no {}; put that file beside it",
                      quote(Path(path).replace_extension(".bin").string()));
    }
  });
  file.model.graph.name = path.stem();
  return file;
}

std::string ir_conversion_advice(const Path& /*graph*/) {
  return "pass the ONNX file that it was made from";
}

std::optional<std::string> ir_obstacle(const Path& /*graph*/, const ModelFile& file) {
  const auto found = file.model.metadata.find(obstacle_key);
  return found == file.model.metadata.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace infermeter
