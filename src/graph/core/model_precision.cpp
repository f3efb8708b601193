#include <algorithm>

#include "graph/core/graph.hpp"
#include "graph/core/name_map.hpp"
#include "graph/core/operators.hpp"

namespace infermeter {
namespace {

using Votes = std::map<Precision, int64_t>;

Precision winner_of(const Votes& votes, Precision otherwise) {
  const auto most = std::ranges::max_element(votes, {}, &Votes::value_type::second);
  return most == votes.end() ? otherwise : most->first;
}

const auto quantised_types = by_operator<Precision>({
    {"int16 uint16", Precision::int16},
    {"int8 uint8", Precision::int8},
    {"float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz", Precision::fp8},
    {"int4 uint4", Precision::int4},
    {"float4e2m1", Precision::fp4},
    {"int2 uint2", Precision::int2},
});

Precision width_of(ElementType type) {
  return entry_or(quantised_types, name_of(type), Precision::unset);
}

bool computes_on_bytes(const std::string& op) {
  return op.starts_with("QLinear") || op.starts_with("QOrdered") || contains(op, "Integer") ||
         op.starts_with("DynamicQuantize") || op == "QGemm" || op == "QAttention";
}

// Operators that pack their weights into bytes: the operand, and the attribute with the bits.
const auto packings = by_operator<std::pair<size_t, std::string>>({
    {"MatMulBnb4 MatMulFpQ4 MatMulNBits", {1, "bits"}},
    {"GatherBlockQuantized", {0, "bits"}},
    {"QMoE", {2, "expert_weight_bits"}},
});

// The steps by which stored numbers become a weight, where no one operator does it.
const auto unpacking_steps = operator_set("Add Cast Identity Mul Reshape Sub Transpose");

// Finds the widths to which a model's weights and activations are quantised.
class QuantisationSurvey {
 public:
  explicit QuantisationSurvey(const Graph& graph) {
    for_each_tensor(graph, [&](const std::string& name, const Tensor& tensor) {
      constants_[name] = {width_of(tensor.type), tensor.size()};
    });
    add(graph);
  }

  // `unset` for a model that is not quantised.
  Precision verdict() const {
    const Precision weights = winner_of(weights_, Precision::unset);
    if (weights > Precision::int8) return weights;
    if (weights == Precision::unset) return winner_of(quantised_, Precision::unset);
    return winner_of(quantised_, winner_of(dequantised_, Precision::int8_weights));
  }

 private:
  struct Stored {
    Precision width = Precision::unset;
    int64_t elements = 0;
  };

  void add(const Graph& graph) {
    for (const ValueInfo& input : graph.inputs) fed_[input.name] = width_of(input.type);
    for (const Node& node : graph.nodes) {
      if (node.inputs.empty() || node.outputs.empty()) continue;
      add(node);
      for (const Subgraph& inner : subgraphs_of(node)) add(*inner);
    }
  }

  void add(const Node& node) {
    const Stored first = operand(node, 0);
    const std::string& result = node.outputs.front();
    const auto is_constant = [&](const std::string& name) { return constants_.contains(name); };
    if (computes_on_bytes(node.op)) ++quantised_[Precision::int8];
    if (packings.contains(node.op)) {
      count(packed_weight(node));
    } else if (node.op == "QuantizeLinear" && is_constant(node.inputs.front())) {
      constants_[result] = {target_of(node), first.elements};
    } else if (node.op == "QuantizeLinear") {
      ++quantised_[target_of(node)];
    } else if (node.op == "DequantizeLinear") {
      count(first);
      if (entry_or(fed_, node.inputs.front(), Precision::unset) != Precision::unset)
        dequantised_values_[result] = fed_.at(node.inputs.front());
    } else if (is_product(node.op)) {
      add_product(node);
    } else if (node.op == "Gather" && first.width != Precision::unset) {
      constants_[result] = first;
    } else if (unpacking_steps.contains(node.op) && std::ranges::all_of(node.inputs, is_constant)) {
      constants_[result] = std::ranges::max({first, operand(node, 1)}, {}, &Stored::elements);
    }
  }

  void add_product(const Node& node) {
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      count(operand(node, index));
      const auto fed = dequantised_values_.find(node.inputs[index]);
      if (fed != dequantised_values_.end()) ++dequantised_[fed->second];
    }
  }

  Stored operand(const Node& node, size_t index) const {
    return node.has_input(index) ? entry_or(constants_, node.inputs[index], {}) : Stored{};
  }

  Stored packed_weight(const Node& node) const {
    const auto& [index, attribute] = packings.at(node.op);
    const Stored bytes = operand(node, index);
    if (bytes.width > Precision::int8) return bytes;
    const auto bits = std::clamp<int64_t>(node.get<int64_t>(attribute, 4), 1, 8);
    const Precision four = node.op == "MatMulBnb4" ? Precision::fp4 : Precision::int4;
    return {bits > 4 ? Precision::int8 : (bits > 2 ? four : Precision::int2),
            std::max<int64_t>(bytes.elements * 8 / bits, 2)};
  }

  Precision target_of(const Node& node) const {
    const auto declared = static_cast<ElementType>(node.get<int64_t>("output_dtype", 0));
    return std::max({width_of(declared), operand(node, 2).width, Precision::int8});
  }

  // A lone number is a scale or a zero point.
  void count(const Stored& weight) {
    if (weight.width != Precision::unset && weight.elements > 1)
      weights_[weight.width] += weight.elements;
  }

  NameMap<Stored, std::string_view> constants_;
  NameMap<Precision, std::string_view> fed_;
  NameMap<Precision, std::string_view> dequantised_values_;  // from inputs
  Votes weights_;                                            // by elements
  Votes quantised_;                                          // activations, by nodes
  Votes dequantised_;  // products whose operand comes in quantised
};

// Most floating-point weights decide, and the inputs where there are none. A weight that is cast
// before its use is only stored in its own type.
Precision floating_precision_of(const Graph& graph) {
  NameMap<ElementType, std::string_view> cast_to;
  for_each_node(graph, [&](const Node& node) {
    const auto type = static_cast<ElementType>(node.op == "Cast" ? node.get<int64_t>("to", 0) : 0);
    if (is_floating(type) && node.has_input(0)) cast_to[node.inputs[0]] = type;
  });
  Votes votes;
  for_each_tensor(graph, [&](const std::string& name, const Tensor& tensor) {
    if (is_floating(tensor.type) && tensor.size() > 1)
      votes[precision_of(entry_or(cast_to, name, tensor.type))] += tensor.size();
  });
  for (const ValueInfo& input : graph.inputs) {
    if (is_floating(input.type)) ++votes[precision_of(input.type)];
  }
  return winner_of(votes, Precision::fp32);
}

}  // namespace

Precision precision_of(const Model& model) {
  const Precision quantised = QuantisationSurvey(model.graph).verdict();
  return quantised != Precision::unset ? quantised : floating_precision_of(model.graph);
}

Precision arithmetic_of(const Model& model) {
  const Precision own = precision_of(model);
  return own > Precision::int8 ? floating_precision_of(model.graph) : own;
}

}  // namespace infermeter
