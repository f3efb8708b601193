#include "graph/core/foreign_graph.hpp"

#include "base/text.hpp"

namespace infermeter {
namespace {

const std::string types_key = "infermeter.types";

std::string sizes_key(size_t output) { return "infermeter.sizes." + std::to_string(output); }

int64_t evaluate(const std::string& product, const Node& node, const Facts& facts) {
  Shape factors;
  for (const std::string& factor : split(product, "*")) {
    const std::vector<std::string> parts = split(factor, ":");
    const int64_t first = parse_int(parts.front()).value_or(-1);
    const int64_t axis = parse_int(parts.back()).value_or(-1);
    if (first < 0 || axis < 0) return -1;
    const auto& shape = facts.input(node, first).shape;
    if (parts.size() > 1 && (!shape || axis >= rank_of(*shape))) return -1;
    factors.push_back(parts.size() > 1 ? (*shape)[axis] : first);
  }
  return element_count(factors);
}

}  // namespace

std::string operand_size(size_t operand, size_t axis) {
  return std::to_string(operand) + ":" + std::to_string(axis);
}

void state_outputs(Node& node, const std::vector<StatedOutput>& outputs) {
  std::vector<int64_t> types;
  for (const StatedOutput& output : outputs) {
    if (output.sizes) node.attributes[sizes_key(types.size())] = *output.sizes;
    types.push_back(static_cast<int64_t>(output.type));
  }
  node.attributes[types_key] = types;
}

std::optional<std::vector<Fact>> stated_outputs(const Node& node, const Facts& facts) {
  const auto* types = node.find<std::vector<int64_t>>(types_key);
  if (types == nullptr) return std::nullopt;
  std::vector<Fact> outputs;
  for (const int64_t type : *types) {
    const auto* sizes = node.find<std::vector<std::string>>(sizes_key(outputs.size()));
    Fact& fact = outputs.emplace_back(static_cast<ElementType>(type));
    if (sizes == nullptr) continue;
    fact.shape.emplace();
    for (const std::string& size : *sizes) fact.shape->push_back(evaluate(size, node, facts));
  }
  return outputs;
}

}  // namespace infermeter
