#include "graph/onnx/shapes.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "graph/core/fold.hpp"
#include "graph/core/foreign_graph.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/onnx/contrib_shapes.hpp"
#include "graph/onnx/schema.hpp"

namespace infermeter {
namespace {

// Operators outside the standard whose first output is shaped like their first input.
const auto shape_keeping = operator_set(
    "GroupNorm GroupNormalization ImageScaler MeanVarianceNormalization QLinearSoftmax "
    "RotaryEmbedding SimplifiedLayerNormalization SkipLayerNormalization "
    "SkipSimplifiedLayerNormalization");

Fact broadcast_operands(const Node& node, const Facts& facts) {
  const bool compares = node.op.ends_with("OrEqual");
  Fact result{compares ? ElementType::boolean : facts.input(node, 0).type, Shape{}};
  for (const std::string& name : reads_of(node)) {
    if (!facts[name].has_known_shape()) return {result.type};
    Shape other = *facts[name].shape;
    if (other.size() > result.shape->size()) std::swap(other, *result.shape);
    std::transform(other.rbegin(), other.rend(), result.shape->rbegin(), result.shape->rbegin(),
                   [](int64_t a, int64_t b) { return a == 1 ? b : a; });
  }
  return result;
}

// Faults that the runtime would meet and that the ONNX library's rules let through.
void check_node(const Node& node, const Facts& facts, const Fact& output) {
  const Fact& first = facts.input(node, 0);
  const Fact& second = facts.input(node, 1);
  if (!first.has_known_shape() || !output.has_known_shape()) return;
  const Shape& shape = *first.shape;
  if (node.op == "Reshape" && element_count(shape) != element_count(*output.shape)) {
    throw ShapeConflict("it cannot make " + format_shape(*output.shape) + " of " +
                        format_shape(shape));
  }
  if ((node.op.ends_with("Conv") || node.op.ends_with("Pool")) &&
      element_count(*output.shape) == 0) {
    throw ShapeConflict("its input is too small");
  }
  if (node.op == "Conv" && second.has_known_shape() && shape.size() > 1 &&
      second.shape->size() > 1 &&
      shape[1] != element_count(Shape{(*second.shape)[1], node.get<int64_t>("group", 1)})) {
    throw ShapeConflict("its input has the wrong number of channels");
  }
  if (node.op == "Gather" && second.value && second.value->size() <= max_folded_elements) {
    const int64_t size = shape[normalise_axis(node.get<int64_t>("axis", 0), shape.size())];
    for (const int64_t index : to_ints(*second.value)) {
      if (index >= size || index < -size)
        throw ShapeConflict("an index is past the end of its table");
    }
  }
}

std::vector<Fact> facts_of(const std::vector<ValueInfo>& values, const Facts& facts) {
  return map_list(values, [&](const ValueInfo& value) { return facts[value.name]; });
}

// The zeros of a hollow tensor stand for values that are not known, which must not decide a size.
Fact constant_fact(const Tensor& tensor) {
  const bool may_size = !is_floating(tensor.type) || tensor.size() <= 8;
  return is_hollow(tensor) && may_size ? Fact{tensor.type, tensor.shape} : fact_of(tensor);
}

// The opset whose rule gives what runtimes do. They have always dropped a window that starts in the
// padding, which the ONNX library does from opset 22.
int64_t opset_for_rule(const Node& node, int64_t own) {
  const bool rounds_up = node.domain.empty() && node.op.ends_with("Pool") && node.flag("ceil_mode");
  return rounds_up ? std::max<int64_t>(own, 22) : own;
}

class Inferrer {
 public:
  Inferrer(const Model& model, const Facts& given) : model_(model), given_(given) {}

  Inference run() {
    enter(model_.graph, facts_of(model_.graph.inputs, given_));
    for (size_t index = 0; index < model_.graph.nodes.size(); ++index) {
      const auto conflict = visit(model_.graph.nodes[index]);
      if (!conflict || result_.failed_node) continue;
      result_.failed_node = index;
      result_.failure = *conflict;
    }
    return std::move(result_);
  }

 private:
  void enter(const Graph& graph, const std::vector<Fact>& inputs) {
    for (const auto& [name, tensor] : graph.weights) result_.facts.set(name, constant_fact(tensor));
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      const ValueInfo& declared = graph.inputs[i];
      Fact fact = i < inputs.size() ? inputs[i] : Fact{};
      if (fact.type == ElementType::undefined) fact.type = declared.type;
      if (!fact.shape && declared.dims) fact.shape = declared_shape(declared);
      result_.facts.set(declared.name, std::move(fact));
    }
  }

  // A conflict counts only in a subgraph that is sure to run.
  std::vector<Fact> run_subgraph(bool sure, const Graph& graph, const std::vector<Fact>& inputs) {
    enter(graph, inputs);
    for (const Node& node : graph.nodes) {
      const auto conflict = visit(node);
      if (conflict && sure) throw ShapeConflict(*conflict);
    }
    return facts_of(graph.outputs, result_.facts);
  }

  std::optional<std::string> visit(const Node& node) {
    std::vector<Fact> outputs;
    std::optional<std::string> conflict;
    try {
      outputs = infer(node);
      if (!outputs.empty()) check_node(node, result_.facts, outputs.front());
    } catch (const std::runtime_error& error) {
      conflict = describe(node) + ": " + one_line(error.what());
      outputs.clear();
    }
    outputs.resize(node.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      Fact& fact = outputs[i];
      const Fact& seen = given_[node.outputs[i]];
      if (seen.shape) fact.shape = seen.shape;
      if (seen.type != ElementType::undefined) fact.type = seen.type;
      if (i == 0 && !fact.value) fact.value = fold(node, result_.facts, fact);
      if (!node.outputs[i].empty()) result_.facts.set(node.outputs[i], std::move(fact));
    }
    return conflict;
  }

  std::vector<Fact> infer(const Node& node) {
    const Facts& facts = result_.facts;
    if (const auto value = constant_value(node)) return {constant_fact(*value)};
    if (const auto stated = stated_outputs(node, facts)) return *stated;
    if (const Subgraph branch = taken_branch(node, facts)) return run_subgraph(true, *branch, {});
    const Fact& first = facts.input(node, 0);
    const auto like_first = [&] { return Fact{first.type, first.shape}; };
    // Before opset 7 the second operand was broadcast to the first, from an axis of its choice.
    if (is_elementwise(node) && node.attributes.contains("broadcast")) return {like_first()};
    if (is_standard(node, "Dropout")) {
      constexpr int64_t first_boolean_mask = 10;
      const bool is_boolean = model_.opset() >= first_boolean_mask;
      return {like_first(), {is_boolean ? ElementType::boolean : first.type, first.shape}};
    }
    if (auto outputs = infer_contributed(node, facts)) return std::move(*outputs);
    if (auto outputs = infer_steady_loop(node)) return std::move(*outputs);

    const auto infer_body = [this](const Graph& body, const std::vector<Fact>& inputs) {
      return run_subgraph(false, body, inputs);
    };
    const int64_t opset = opset_for_rule(node, entry_or(model_.opsets, node.domain, 1));
    if (auto outputs = rules_.infer(node, opset, facts, infer_body)) return std::move(*outputs);
    if (is_elementwise(node) && node.op != "Cast") return {broadcast_operands(node, facts)};
    if (shape_keeping.contains(node.op)) return {like_first()};
    if (node.op == "Shape" && first.shape && node.attributes.empty()) {
      return {{ElementType::int64, Shape{rank_of(*first.shape)}}};
    }
    return {};
  }

  // The ONNX library assumes that a Loop changes the shapes of all that it carries. Most keep them.
  std::optional<std::vector<Fact>> infer_steady_loop(const Node& node) {
    // A body may be inferred twice, which would multiply with each level.
    constexpr int deepest = 3;
    const auto body = is_standard(node, "Loop") ? node.get<Subgraph>("body", nullptr) : nullptr;
    if (!body || loop_depth_ == deepest || node.inputs.size() < 2 ||
        body->inputs.size() != node.inputs.size() ||
        body->outputs.size() + 1 < node.inputs.size()) {
      return std::nullopt;
    }
    std::vector<Fact> inputs = {{ElementType::int64}, {ElementType::boolean}};
    for (size_t i = 0; i < 2; ++i) {
      if (!body->inputs[i].dims) inputs[i].shape = Shape{};
    }
    for (size_t i = 2; i < node.inputs.size(); ++i) {
      const Fact& first = result_.facts.input(node, i);
      if (!first.has_known_shape()) return std::nullopt;
      inputs.push_back({first.type, first.shape});
    }
    ++loop_depth_;
    std::vector<Fact> outputs = run_subgraph(false, *body, inputs);
    --loop_depth_;
    outputs.erase(outputs.begin());
    const size_t carried = inputs.size() - 2;
    for (size_t i = 0; i < carried; ++i) {
      if (outputs[i].shape != inputs[i + 2].shape) return std::nullopt;
    }
    const int64_t passes =
        outputs.size() > carried ? passes_of(node, result_.facts).value_or(-1) : -1;
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].value.reset();
      if (i >= carried && outputs[i].shape)
        outputs[i].shape->insert(outputs[i].shape->begin(), passes);
    }
    return outputs;
  }

  const Model& model_;
  const Facts& given_;
  Inference result_;
  SchemaRules rules_;
  int loop_depth_ = 0;
};

}  // namespace

Subgraph taken_branch(const Node& node, const Facts& facts) {
  const auto& condition = facts.input(node, 0).value;
  if (node.op != "If" || !condition || condition->size() != 1 || !is_numeric(condition->type)) {
    return nullptr;
  }
  return node.get<Subgraph>(value_at(*condition, 0) != 0 ? "then_branch" : "else_branch", nullptr);
}

Inference infer_shapes(const Model& model, const Facts& given) {
  return Inferrer(model, given).run();
}

}  // namespace infermeter
