#include "commands/conformance/graph_json.hpp"

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"

namespace infermeter {
namespace {

Json node_json(const Node& node) {
  Json attributes = Json::object();
  for (const auto& [key, value] : node.attributes) {
    if (const auto* number = std::get_if<int64_t>(&value)) {
      attributes[key] = *number;
    } else if (const auto* numbers = std::get_if<std::vector<int64_t>>(&value)) {
      attributes[key] = *numbers;
    } else {
      throw UnsupportedError("eager PyTorch cannot be given the attribute " + quote(key));
    }
  }
  return {{"op", node.op},
          {"inputs", node.inputs},
          {"output", node.outputs.at(0)},
          {"attributes", attributes}};
}

}  // namespace

std::string graph_json(const Graph& graph) {
  Json nodes = Json::array();
  for (const Node& node : graph.nodes) nodes.push_back(node_json(node));
  Json weights = Json::object();
  for (const auto& [name, tensor] : graph.weights) {
    std::vector<double> values(tensor.size());
    for (int64_t at = 0; at < tensor.size(); ++at) values[at] = value_at(tensor, at);
    weights[name] = {{"type", name_of(tensor.type)}, {"shape", tensor.shape}, {"values", values}};
  }
  return Json{{"inputs", names_of(graph.inputs)},
              {"outputs", names_of(graph.outputs)},
              {"nodes", nodes},
              {"weights", weights}}
      .dump();
}

}  // namespace infermeter
