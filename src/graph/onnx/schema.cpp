#include "graph/onnx/schema.hpp"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <list>

#include "base/lists.hpp"
#include "graph/core/fold.hpp"
#include "graph/core/operators.hpp"
#include "graph/onnx/proto.hpp"

namespace infermeter {
namespace {

const onnx::OpSchema* schema_of(const Node& node, int64_t opset) {
  const auto version = static_cast<int>(std::clamp<int64_t>(opset, 0, 1000));
  return onnx::OpSchemaRegistry::Schema(node.op, version, node.domain);
}

onnx::TypeProto to_type(const Fact& fact) {
  onnx::TypeProto type;
  if (fact.type == ElementType::undefined) return type;
  type.mutable_tensor_type()->set_elem_type(static_cast<int32_t>(fact.type));
  if (!fact.shape) return type;
  auto* shape = type.mutable_tensor_type()->mutable_shape();
  for (const int64_t size : *fact.shape) {
    auto* dim = shape->add_dim();
    if (size >= 0) dim->set_dim_value(size);
  }
  return type;
}

Fact to_fact(const onnx::TypeProto& type) {
  Fact fact{static_cast<ElementType>(type.tensor_type().elem_type())};
  if (!type.tensor_type().has_shape()) return fact;
  fact.shape.emplace();
  for (const auto& dim : type.tensor_type().shape().dim()) {
    if (dim.dim_value() < 0) throw ShapeConflict("its input is too small");
    fact.shape->push_back(dim.has_dim_value() ? dim.dim_value() : -1);
  }
  return fact;
}

class Inferencer final : public onnx::GraphInferencer {
 public:
  Inferencer(const Graph& graph, const SubgraphInference& infer) : graph_(graph), infer_(infer) {}

  std::vector<const onnx::TypeProto*> doInferencing(
      const std::vector<const onnx::TypeProto*>& types,
      const std::vector<const onnx::TensorProto*>& /*data*/) override {
    const auto inputs =
        map_list(types, [](const auto* type) { return type != nullptr ? to_fact(*type) : Fact{}; });
    std::vector<const onnx::TypeProto*> outputs;
    for (const Fact& fact : infer_(graph_, inputs)) {
      // An empty answer tells the library that the subgraph could not be inferred.
      if (fact.type == ElementType::undefined) return {};
      outputs.push_back(&results_.emplace_back(to_type(fact)));
    }
    return outputs;
  }

 private:
  const Graph& graph_;
  const SubgraphInference& infer_;
  std::list<onnx::TypeProto> results_;
};

class Context final : public onnx::InferenceContext {
 public:
  Context(const Node& node, const onnx::NodeProto& proto, const Facts& facts,
          const SubgraphInference& infer)
      : outputs(node.outputs.size()), node_(node), proto_(proto), facts_(facts), infer_(infer) {
    for (const std::string& name : node.inputs) inputs_.push_back(to_type(facts[name]));
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    for (const auto& attribute : proto_.attribute()) {
      if (attribute.name() == name) return &attribute;
    }
    return nullptr;
  }
  size_t getNumInputs() const override { return inputs_.size(); }
  const onnx::TypeProto* getInputType(size_t index) const override {
    return node_.inputs.at(index).empty() ? nullptr : &inputs_[index];
  }
  const onnx::TensorProto* getInputData(size_t index) const override {
    const auto& value = facts_.input(node_, index).value;
    if (!value || value->size() > max_folded_elements) return nullptr;
    return &data_.emplace_back(to_proto(*value, {}));
  }
  size_t getNumOutputs() const override { return outputs.size(); }
  onnx::TypeProto* getOutputType(size_t index) override { return &outputs.at(index); }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& name) override {
    const auto* graph = node_.find<Subgraph>(name);
    return graph != nullptr ? &inferencers_.emplace_back(**graph, infer_) : nullptr;
  }
  const onnx::SparseTensorProto* getInputSparseData(size_t /*index*/) const override {
    return nullptr;
  }
  const onnx::TensorShapeProto* getSymbolicInput(size_t /*index*/) const override {
    return nullptr;
  }

  std::vector<onnx::TypeProto> outputs;

 private:
  const Node& node_;
  const onnx::NodeProto& proto_;
  const Facts& facts_;
  const SubgraphInference& infer_;
  std::vector<onnx::TypeProto> inputs_;
  mutable std::list<onnx::TensorProto> data_;
  std::list<Inferencer> inferencers_;
};

// Subgraphs are inferred from the model itself, so the library needs only to see that they exist.
onnx::NodeProto without_subgraphs(Node node) {
  for (auto& attribute : node.attributes) {
    if (std::holds_alternative<Subgraph>(attribute.second))
      attribute.second = std::make_shared<const Graph>();
  }
  return to_proto(node, {});
}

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

std::optional<std::vector<Fact>> infer_by_schema(const Node& node, int64_t opset,
                                                 const Facts& facts,
                                                 const SubgraphInference& infer_subgraph) {
  const onnx::OpSchema* schema = schema_of(node, opset);
  const bool typed = std::ranges::all_of(node.inputs, [&](const std::string& name) {
    return name.empty() || facts[name].type != ElementType::undefined;
  });
  if (schema == nullptr || !schema->has_type_and_shape_inference_function() || !typed) {
    return std::nullopt;
  }
  const onnx::NodeProto proto = without_subgraphs(node);
  Context context(node, proto, facts, infer_subgraph);
  try {
    // The rules trust that the required operands and attributes are there.
    schema->Verify(proto);
    schema->GetTypeAndShapeInferenceFunction()(context);
    schema->CheckInputOutputType(context);
  } catch (const onnx::InferenceError& error) {
    if (std::string_view(error.what()).starts_with("[ShapeInferenceError]"))
      throw ShapeConflict(error.what());
    return std::nullopt;
  } catch (const ShapeConflict&) {
    throw;
  } catch (const std::exception&) {
    return std::nullopt;
  }
  return map_list(context.outputs, to_fact);
}

std::optional<TypeVariables> variables_allowing(ElementType type, const Node& node,
                                                const Model& model) {
  if (node.domain == "com.microsoft" && uniform_contributions.contains(node.op)) {
    const std::string name = type == ElementType::float16 ? "T" : "";
    return TypeVariables{std::vector(node.inputs.size(), name),
                         std::vector(node.outputs.size(), name)};
  }
  if (!model.opsets.contains(node.domain)) return std::nullopt;
  const onnx::OpSchema* schema = schema_of(node, model.opsets.at(node.domain));
  if (schema == nullptr) return std::nullopt;
  const std::string name = "tensor(" + std::string(name_of(type)) + ")";
  return TypeVariables{variables(schema->inputs(), node.inputs.size(), name),
                       variables(schema->outputs(), node.outputs.size(), name)};
}

}  // namespace infermeter
