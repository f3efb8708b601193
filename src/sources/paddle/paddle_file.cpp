#include "sources/paddle/paddle_file.hpp"

#include <fmt/format.h>

#include "base/decode_text.hpp"
#include "base/using_file.hpp"
#include "graph/onnx/foreign_file.hpp"
#include "sources/paddle/program.hpp"

namespace infermeter {
namespace {

// Paddle 1 saved a folder that held these two.
constexpr std::string_view old_graph_name = "__model__";
constexpr std::string_view old_weights_name = "__params__";

// A `.pdmodel` starts with the byte of a line feed, so only what follows the brace tells.
bool is_json(std::string_view bytes) {
  bytes = without_byte_order_mark(bytes);
  const bool could_be_protobuf = bytes.starts_with('\n');
  bytes = trim(bytes);
  if (could_be_protobuf) return bytes.starts_with('{') && trim(bytes.substr(1)).starts_with('"');
  return bytes.starts_with('{') || bytes.starts_with('[');
}

Path weights_path(const Path& graph) {
  Path path = graph;
  return path.filename() == old_graph_name ? path.replace_filename(old_weights_name)
                                           : path.replace_extension(".pdiparams");
}

}  // namespace

bool is_paddle_path(const Path& path) {
  const std::string extension = lower(path.extension().string());
  return extension == ".pdmodel" || extension == ".json" || path.filename() == old_graph_name;
}

Model parse_paddle(std::string_view bytes) {
  if (is_json(bytes)) return paddle::translate(paddle::parse_pir(bytes)).model;
  if (const auto diagnosis = diagnose_by_content(bytes); diagnosis && !contains(*diagnosis, "ONNX"))
    throw InputError(*diagnosis);
  return paddle::translate(paddle::parse_pdmodel(bytes)).model;
}

ModelFile load_paddle(const Path& path) {
  ModelFile file{.bytes = map_file(path)};
  file.model = using_file(path, [&] { return parse_paddle(file.bytes.view()); });
  file.model.graph.name = path.stem();
  try {
    const Path weights = std::filesystem::absolute(weights_path(path));
    file.external_files.emplace(weights, map_file(weights));
  } catch (const InputError&) {
    // Only running the model needs them.
    return file;
  }
  return file;
}

std::string paddle_conversion_advice(const Path& graph) {
  return fmt::format(
      "convert it to ONNX with `paddle2onnx --model_dir {} --model_filename {} --params_filename "
      "{} --save_file model.onnx`",
      shell_quote(graph.has_parent_path() ? graph.parent_path().string() : "."),
      shell_quote(graph.filename().string()), shell_quote(weights_path(graph).filename().string()));
}

std::optional<std::string> paddle_obstacle(const Path& graph, const ModelFile& file) {
  if (graph.extension() != ".pdmodel") {
    return "OpenVINO reads a Paddle model only as a .pdmodel file, and no other runtime reads "
           "one; " +
           paddle_conversion_advice(graph);
  }
  if (!file.external_files.empty()) return std::nullopt;
  return fmt::format(
      "running it needs its weights, and {} cannot be read; put that file there, or use predict, "
      "which needs none",
      quote(weights_path(graph).string()));
}

}  // namespace infermeter
