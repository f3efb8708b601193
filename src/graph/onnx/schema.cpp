#include "graph/onnx/schema.hpp"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <array>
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

// Rules read the values of lists of sizes, axes and scales. Weights differ from layer to layer.
bool is_setting(const Tensor& value) {
  constexpr int64_t most_numbers = 16;
  return is_numeric(value.type) && value.size() <= most_numbers &&
         (!is_floating(value.type) || value.size() <= 4);
}

// Spells out all that a rule can read of a node, but for the values that are no settings. Returns
// false for a node with an attribute that is too large for that.
bool spell_question(const Node& node, int64_t opset, const Facts& facts, std::string& text) {
  const auto add_number = [&](auto number) {
    text.append(reinterpret_cast<const char*>(&number), sizeof number);
  };
  const auto add_list = [&](const auto& list) {
    add_number(list.size());
    text.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof list[0]);
  };
  text.clear();
  add_list(node.op);
  add_list(node.domain);
  add_number(opset);
  add_number(node.outputs.size());
  for (const std::string& name : node.outputs) add_number(name.empty());
  add_number(node.inputs.size());
  for (const std::string& name : node.inputs) {
    const Fact& fact = facts[name];
    const bool has_setting = fact.value && is_setting(*fact.value);
    add_number(
        std::array{name.empty(), fact.shape.has_value(), fact.value.has_value(), has_setting});
    add_number(fact.type);
    if (fact.shape) add_list(*fact.shape);
    if (!has_setting) continue;
    add_number(fact.value->type);
    add_list(fact.value->shape);
    add_list(fact.value->bytes.view());
  }
  const auto add_attribute = [&]<class Value>(const Value& value) {
    constexpr bool is_list = std::is_same_v<Value, std::string> || std::is_same_v<Value, Shape> ||
                             std::is_same_v<Value, std::vector<float>>;
    if constexpr (is_list) add_list(value);
    if constexpr (std::is_arithmetic_v<Value>) add_number(value);
    return is_list || std::is_arithmetic_v<Value>;
  };
  return std::ranges::all_of(node.attributes, [&](const auto& attribute) {
    add_list(attribute.first);
    add_number(attribute.second.index());
    return std::visit(add_attribute, attribute.second);
  });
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
    has_read_weights = has_read_weights || !is_setting(*value);
    to_proto(*value, {}, data_.emplace_back());
    return &data_.back();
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
  mutable bool has_read_weights = false;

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
  onnx::NodeProto proto;
  to_proto(node, {}, proto);
  return proto;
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

std::optional<std::vector<Fact>> SchemaRules::infer(const Node& node, int64_t opset,
                                                    const Facts& facts,
                                                    const SubgraphInference& infer_subgraph) {
  // A node that has a subgraph is never spelt, so nothing overwrites the question meanwhile.
  const bool is_spelt = spell_question(node, opset, facts, question_);
  if (const auto known = answers_.find(question_); is_spelt && known != answers_.end())
    return known->second;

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
  std::vector<Fact> outputs = map_list(context.outputs, to_fact);
  if (is_spelt && !context.has_read_weights) answers_.emplace(question_, outputs);
  return outputs;
}

void load_schemas() { onnx::OpSchemaRegistry::Schema("Abs"); }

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
