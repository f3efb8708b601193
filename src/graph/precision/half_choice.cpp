#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "graph/core/graph.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/core/operators.hpp"
#include "graph/onnx/schema.hpp"
#include "graph/onnx/shapes.hpp"
#include "graph/precision/half.hpp"

namespace infermeter {
namespace {

// The magnitudes that a narrow type holds with all its digits.
struct Span {
  double least;
  double largest;
};
constexpr Span float16_span{0x1p-14, 65504};
// A mask of float32's most negative number rounds to minus infinity.
constexpr Span bfloat16_span{0, 0x1.FEp127};
// Other inputs can give larger values than those that were seen.
constexpr double headroom = 4;
// A guessed range is at the limit of its kind already.
constexpr double headroom_on_guesses = 1.5;

// Their results' types follow their operands in ways that the schemas' variables do not show.
const auto untouched = operator_set("BitCast EyeLike If Loop OneHot Scan");
// A huge operand of these leaves no mark on the result.
const auto bounding = operator_set("Clip Exp Sigmoid Tanh");
// Their results are tiny, or huge, where an epsilon is all that keeps the operand from 0.
const auto epsilon_adding = operator_set("Add Clip Max Sum Where");
const auto summing = operator_set("CumSum ReduceL1 ReduceSum ReduceSumSquare");
const auto epsilon_passing = operator_set("Pow Reciprocal Sqrt");

// The values that a narrow type cannot hold, each with the reason.
class Hazards {
 public:
  Hazards(const ObservedModel& observed, ElementType type)
      : observed_(observed),
        graph_index_(observed.model.graph),
        span_(type == ElementType::float16 ? float16_span : bfloat16_span) {
    for_each_node(observed.model.graph, [&](const Node& node) { nodes_.push_back(&node); });
    if (std::ranges::any_of(nodes_, [](const Node* node) { return summing.contains(node->op); }))
      find_open_sums(type);
    find_exact_values();
    for (const auto& [name, summary] : observed.values) judge(name, summary.magnitude(), headroom);
    for (const auto& [name, summary] : observed.values_on_guesses) {
      if (summary.magnitude() * headroom_on_guesses > span_.largest)
        mark(name, "values would overflow on inputs of another usual range");
    }
    for (const Node* node : nodes_) follow_constants(*node);
  }

  std::optional<std::string> of(const Node& node) const {
    if (reads_shape(node)) return std::nullopt;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      // A sum of products loses nothing when its bias, or an operand's epsilon, vanishes.
      const bool can_vanish = !is_elementwise(node) && !only_moves(node) &&
                              (i > 1 || graph_index_.weight(node.inputs[i]) == nullptr);
      if (sets_shape(node, i) || (can_vanish && tiny_.contains(node.inputs[i]))) continue;
      if (reasons_.contains(node.inputs[i])) return reasons_.at(node.inputs[i]);
    }
    for (const std::string& output : node.outputs) {
      if (reasons_.contains(output)) return reasons_.at(output);
    }
    return std::nullopt;
  }

 private:
  void mark(const std::string& value, const std::string& reason) {
    if (observed_.is_float(value)) reasons_.emplace(value, reason);
  }

  void judge(const std::string& value, double magnitude, double margin) {
    if (magnitude * margin > span_.largest) {
      mark(value, fmt::format("values reach {:.2g}, so they {} overflow", magnitude,
                              magnitude > span_.largest ? "would" : "could"));
      if (margin == 1) huge_.insert(value);
    } else if (magnitude > 0 && magnitude < span_.least) {
      mark(value, fmt::format("values as small as {:.2g} would vanish", magnitude));
      if (margin == 1) tiny_.insert(value);
    }
  }

  void judge_constant(const std::string& value, const Tensor& tensor) {
    if (!judged_.insert(value).second) return;
    ValueSummary summary;
    summary.add(tensor, false);
    tensor.bytes.release_pages();
    judge(value, summary.magnitude(), 1);
  }

  // A mask's -3.4e38 or an epsilon matters only on some inputs, which the runs may have lacked.
  void follow_constants(const Node& node) {
    const std::string& result = id_of(node);
    if (const auto* fill = node.find<Tensor>("value")) judge_constant(result, *fill);
    if (const auto* fill = node.find<float>("value")) judge(result, std::abs(*fill), 1);
    for (const std::string& input : node.inputs) {
      if (const Tensor* weight = graph_index_.weight(input)) judge_constant(input, *weight);
      if (!reasons_.contains(input)) continue;
      const bool carries_huge = is_elementwise(node) && !bounding.contains(node.op);
      const bool carries_tiny = graph_index_.weight(input) != nullptr
                                    ? epsilon_adding.contains(node.op)
                                    : epsilon_passing.contains(node.op);
      const bool is_huge = huge_.contains(input) && (carries_huge || only_moves(node));
      const bool is_tiny = tiny_.contains(input) && (carries_tiny || only_moves(node));
      if (!is_huge && !is_tiny) continue;
      (is_huge ? huge_ : tiny_).insert(result);
      mark(result, reasons_.at(input));
    }
  }

  // Such a sum grows with a size that the checks saw at one value only.
  void find_open_sums(ElementType type) {
    const Facts declared = infer_shapes(observed_.model).facts;
    for (const Node* node : nodes_) {
      const auto& shape = declared.input(*node, 0).shape;
      if (!summing.contains(node->op) || !shape) continue;
      const auto axes =
          declared.ints(*node, node->op == "CumSum" ? "axis" : "axes", 1).value_or(Shape{});
      const auto is_open = [&](int64_t axis) {
        return shape->at(normalise_axis(axis, shape->size())) < 0;
      };
      if (axes.empty() ? is_known(*shape) : std::ranges::none_of(axes, is_open)) continue;
      if (node->op == "CumSum") positions_.insert(id_of(*node));
      if (type == ElementType::float16)
        mark(id_of(*node), "it sums over an open size, so a longer input could overflow");
    }
  }

  // Positions are spread over their frequencies by such a product.
  bool is_outer_product(const Node& node) const {
    const auto& left = observed_.facts.input(node, 0).shape;
    return node.op == "MatMul" && left && !left->empty() && left->back() == 1;
  }

  // Exporters do arithmetic on sizes and indices in float32, which is exact to 16 million.
  void find_exact_values() {
    NodeSet sizes = positions_;
    const auto is_fixed = [&](const std::string& name) {
      return name.empty() || sizes.contains(name) || graph_index_.weight(name) != nullptr;
    };
    for (const Node* node : nodes_) {
      const auto is_size = [&](const std::string& name) { return sizes.contains(name); };
      const bool takes_sizes =
          is_elementwise(*node) || is_outer_product(*node)
              ? std::ranges::any_of(node->inputs, is_size)
              : only_moves(*node) && !node->inputs.empty() && is_size(node->inputs[0]);
      const bool derives = node->op != "ConstantOfShape" && takes_sizes &&
                           std::ranges::all_of(node->inputs, is_fixed);
      if (reads_shape(*node) || node->op == "Range" || derives) sizes.insert(id_of(*node));
    }
    NodeSet exact = sizes;
    for (const Node* node : std::views::reverse(nodes_)) {
      const bool rounds = node->op == "Cast" && is_integer(observed_.facts[id_of(*node)].type);
      const bool passes = observed_.is_float(id_of(*node)) && exact.contains(id_of(*node)) &&
                          (is_elementwise(*node) || only_moves(*node));
      for (size_t i = 0; i < node->inputs.size(); ++i) {
        if (rounds || passes || sets_shape(*node, i)) exact.insert(node->inputs[i]);
      }
    }
    for (const std::string& value : exact) {
      if (graph_index_.weight(value) == nullptr)
        mark(value, "it works out sizes or indices, which must be exact");
    }
  }

  const ObservedModel& observed_;
  GraphIndex graph_index_;
  Span span_;
  std::vector<const Node*> nodes_;
  Reasons reasons_;  // by value
  NodeSet huge_;     // constants, and what they flow into
  NodeSet tiny_;
  NodeSet judged_;
  NodeSet positions_;  // running sums over an open size, as of a mask
};

}  // namespace

std::optional<Narrowing> narrowing_of(const Node& node, ElementType type,
                                      const ObservedModel& observed) {
  const auto variables = variables_allowing(type, node, observed.model);
  if (!variables || untouched.contains(node.op) || is_random(node) || makes_container(node) ||
      node.domain == "ai.onnx.ml") {
    return std::nullopt;
  }
  Narrowing narrowing;
  std::set<std::string> narrowed;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const std::string& name = node.inputs[i];
    if (!name.empty() && observed.facts[name].type == ElementType::undefined) return std::nullopt;
    narrowing.inputs.push_back(observed.is_float(name) && !variables->inputs[i].empty() &&
                               !sets_shape(node, i));
    if (narrowing.inputs.back()) narrowed.insert(variables->inputs[i]);
  }
  // An attribute sets the type of these results.
  if ((node.op == "Cast" || node.op == "ConstantOfShape") && observed.is_float(id_of(node))) {
    narrowed.insert(variables->outputs.at(0));
  }
  narrowed.erase("");
  if (narrowed.empty()) return std::nullopt;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const ElementType result = observed.facts[node.outputs[i]].type;
    narrowing.outputs.push_back(
        !node.outputs[i].empty() && narrowed.contains(variables->outputs[i]) &&
        (result == ElementType::float32 || result == ElementType::undefined));
  }
  return narrowing;
}

HalfChoice choose_half(const ObservedModel& observed, ElementType type) {
  const Hazards hazards(observed, type);
  HalfChoice choice{.kept = observed.pinned};
  for_each_node(observed.model.graph, [&](const Node& node) {
    const std::string& id = id_of(node);
    if (observed.pinned.contains(id)) return;
    const auto is_float = [&](const std::string& name) { return observed.is_float(name); };
    if (narrowing_of(node, type, observed)) {
      if (const auto reason = hazards.of(node)) {
        choice.kept[id] = *reason;
      } else {
        choice.nodes.insert(id);
      }
    } else if (observed.flops.at(id) > 0 && std::ranges::any_of(node.inputs, is_float)) {
      choice.kept[id] = fmt::format("its operator has no {} form here", name_of(type));
    }
  });
  return choice;
}

}  // namespace infermeter
