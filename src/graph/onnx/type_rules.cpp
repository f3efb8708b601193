#include "graph/onnx/type_rules.hpp"

#include <onnx/defs/schema.h>

#include <algorithm>

#include "graph/core/operators.hpp"

namespace infermeter {
namespace {

// ONNX Runtime's own operators in which one type, float32 or float16, serves every real number.
const auto uniform_contributions = operator_set(
    "Attention BiasGelu EmbedLayerNormalization FastGelu FusedMatMul Gelu GroupQueryAttention "
    "MultiHeadAttention QuickGelu RotaryEmbedding SkipLayerNormalization "
    "SkipSimplifiedLayerNormalization");

std::vector<std::string> variables(const std::vector<onnx::OpSchema::FormalParameter>& formals,
                                   size_t count, const std::string& type) {
  std::vector<std::string> names(count);
  for (size_t i = 0; i < count && !formals.empty(); ++i) {
    // Only the last parameter can be variadic.
    const auto& formal = formals[std::min(i, formals.size() - 1)];
    const auto is_wanted = [&](const std::string* allowed) { return *allowed == type; };
    if (std::ranges::any_of(formal.GetTypes(), is_wanted)) names[i] = formal.GetTypeStr();
  }
  return names;
}

}  // namespace

std::optional<TypeVariables> variables_allowing(ElementType type, const Node& node,
                                                const Model& model) {
  if (node.domain == "com.microsoft" && uniform_contributions.contains(node.op)) {
    const std::string name = type == ElementType::float16 ? "T" : "";
    return TypeVariables{std::vector(node.inputs.size(), name),
                         std::vector(node.outputs.size(), name)};
  }
  const auto opset = model.opsets.find(node.domain);
  if (opset == model.opsets.end()) return std::nullopt;
  const auto version = static_cast<int>(std::clamp<int64_t>(opset->second, 0, 1000));
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(node.op, version, node.domain);
  if (schema == nullptr) return std::nullopt;
  const std::string name = "tensor(" + std::string(name_of(type)) + ")";
  return TypeVariables{variables(schema->inputs(), node.inputs.size(), name),
                       variables(schema->outputs(), node.outputs.size(), name)};
}

}  // namespace infermeter
