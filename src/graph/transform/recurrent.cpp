#include <algorithm>
#include <utility>

#include "graph/core/editing.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/onnx/shapes.hpp"
#include "graph/transform/simplify.hpp"

namespace infermeter {
namespace {

using Values = std::vector<std::string>;

struct CellKind {
  int64_t gates;
  size_t states;
  Values activations;
};

const auto kinds = by_operator<CellKind>({{"LSTM", {4, 2, {"sigmoid", "tanh", "tanh"}}},
                                          {"GRU", {3, 1, {"sigmoid", "tanh"}}},
                                          {"RNN", {1, 1, {"tanh"}}}});

enum Operand : size_t {
  x,
  input_weights,
  state_weights,
  biases,
  lengths,
  first_state,
  peepholes = 7
};

bool is_plain(const Node& node, const GraphIndex& graph_index) {
  if (!node.domain.empty() || !kinds.contains(node.op)) return false;
  const Values& usual = kinds.at(node.op).activations;
  const auto activations = node.get<Values>("activations", {});
  for (size_t i = 0; i < activations.size(); ++i) {
    if (lower(activations[i]) != usual[i % usual.size()]) return false;
  }
  return graph_index.float_weight(node, input_weights) != nullptr &&
         graph_index.float_weight(node, state_weights) != nullptr &&
         (!node.has_input(biases) || graph_index.float_weight(node, biases) != nullptr) &&
         !node.has_input(lengths) && !node.has_input(peepholes) &&
         !node.attributes.contains("clip") && !node.flag("layout") && !node.flag("input_forget");
}

// One direction of a recurrent node. Its states keep the shape 1 x batch x hidden.
struct Direction {
  const Node& node;
  int64_t index;
  const GraphIndex& graph_index;
  const Appender& outer;  // to the graph that holds the node
  const CellKind& kind = kinds.at(node.op);
  int64_t hidden = node.get<int64_t>("hidden_size", 0);

  // The node's outputs, for this direction alone.
  Values expand(bool has_one_step) const {
    const std::string projected = product(outer, node.inputs[x], input_weights, 0, kind.gates);
    Values states;
    for (size_t i = 0; i < kind.states; ++i) states.push_back(initial(first_state + i, projected));
    if (!has_one_step) return scan(projected, states);
    states = step(outer, projected, states);
    states.insert(states.begin(), outer.add("Unsqueeze", {states.front(), outer.ints({0})}));
    return states;
  }

  // The rows of some gates, from this direction's part of a weight.
  Tensor rows(size_t operand, int64_t first_gate, int64_t gates) const {
    const auto indices = int_range(first_gate * hidden, (first_gate + gates) * hidden);
    Tensor part = take(take(*graph_index.float_weight(node, operand), 0, {&index, 1}), 1, indices);
    part.shape.erase(part.shape.begin());
    return part;
  }

  std::string product(const Appender& out, const std::string& value, size_t operand,
                      int64_t first_gate, int64_t gates) const {
    const std::string weights =
        out.constant(transpose(rows(operand, first_gate, gates)), "weights");
    std::string result = out.add("MatMul", {value, weights}, {}, out.fresh(id_of(node)));
    if (!node.has_input(biases)) return result;
    const int64_t offset = operand == state_weights ? kind.gates : 0;
    return out.add("Add", {result, out.constant(rows(biases, offset + first_gate, gates), "bias")});
  }

  Values split_gates(const Appender& out, const std::string& value, int64_t gates) const {
    Values parts(gates);
    for (std::string& part : parts) part = out.fresh("gate");
    out.add_many("Split", {value, out.ints(Shape(gates, hidden))}, {{"axis", int64_t{-1}}}, parts);
    return parts;
  }

  std::string initial(size_t operand, const std::string& projected) const {
    if (node.has_input(operand))
      return outer.add("Gather", {node.inputs[operand], outer.ints({index})});
    const std::string like = outer.add(
        "Slice", {projected, outer.ints({0, 0}), outer.ints({1, hidden}), outer.ints({0, 2})});
    return outer.add("ConstantOfShape", {outer.add("Shape", {like})});
  }

  std::string gru_step(const Appender& out, const std::string& input, const std::string& h) const {
    const bool resets_last = node.flag("linear_before_reset");
    const int64_t at_once = resets_last ? 3 : 2;
    const Values in = split_gates(out, input, 3);
    const Values own = split_gates(out, product(out, h, state_weights, 0, at_once), at_once);
    const std::string update = out.add("Sigmoid", {out.add("Add", {in[0], own[0]})});
    const std::string reset = out.add("Sigmoid", {out.add("Add", {in[1], own[1]})});
    const std::string recalled =
        resets_last ? out.add("Mul", {reset, own[2]})
                    : product(out, out.add("Mul", {reset, h}), state_weights, 2, 1);
    const std::string fresh = out.add("Tanh", {out.add("Add", {in[2], recalled})});
    return out.add("Add", {fresh, out.add("Mul", {update, out.add("Sub", {h, fresh})})});
  }

  Values step(const Appender& out, const std::string& input, const Values& states) const {
    if (node.op == "GRU") return {gru_step(out, input, states[0])};
    const std::string sum =
        out.add("Add", {input, product(out, states[0], state_weights, 0, kind.gates)});
    if (node.op == "RNN") return {out.add("Tanh", {sum})};
    // ONNX orders the gates as input, output, forget, cell.
    const Values gates = split_gates(out, sum, 4);
    const auto gated = [&](size_t gate, const std::string& value) {
      return out.add("Mul", {out.add("Sigmoid", {gates[gate]}), value});
    };
    const std::string cell =
        out.add("Add", {gated(2, states[1]), gated(0, out.add("Tanh", {gates[3]}))});
    return {gated(1, out.add("Tanh", {cell})), cell};
  }

  Values scan(const std::string& projected, Values states) const {
    Graph body{.name = outer.fresh("step")};
    const Appender inside = outer.into(body);
    // ONNX Runtime's Scan needs the shapes of its body's outputs.
    const auto like_state = [&](std::string name) {
      return declare(std::move(name), ElementType::float32, {1, -1, hidden});
    };
    for (size_t i = 0; i < states.size(); ++i)
      body.inputs.push_back(like_state(outer.fresh("carried")));
    body.inputs.push_back(
        declare(outer.fresh("input"), ElementType::float32, {-1, kind.gates * hidden}));
    Values results = step(inside, body.inputs.back().name, names_of(body.inputs));
    results.push_back(inside.add("Identity", {results.front()}));
    for (std::string& result : results) {
      body.outputs.push_back(like_state(std::exchange(result, outer.fresh("scanned"))));
    }
    const bool backwards = index == 1 || node.get<std::string>("direction", "") == "reverse";
    states.push_back(projected);
    outer.add_many("Scan", std::move(states),
                   {{"body", std::make_shared<const Graph>(std::move(body))},
                    {"num_scan_inputs", int64_t{1}},
                    {"scan_input_directions", Shape{backwards ? 1 : 0}},
                    {"scan_output_directions", Shape{backwards ? 1 : 0}}},
                   results);
    std::ranges::rotate(results, results.end() - 1);
    return results;
  }
};

void expand_node(const Node& node, const GraphIndex& graph_index, const Facts& declared,
                 const Appender& out) {
  const auto& shape = declared.input(node, x).shape;
  const bool has_one_step = shape && !shape->empty() && shape->front() == 1;
  std::vector<Values> parts(3);
  for (int64_t index = 0; index < graph_index.float_weight(node, input_weights)->shape.at(0);
       ++index) {
    const Values results = Direction{node, index, graph_index, out}.expand(has_one_step);
    for (size_t i = 0; i < results.size(); ++i) parts[i].push_back(results[i]);
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    out.add("Concat", parts.at(i), {{"axis", int64_t{i == 0 ? 1 : 0}}}, node.outputs[i]);
  }
}

}  // namespace

Model expand_recurrent(Model model, int64_t least_hidden, const std::set<std::string>& exempt) {
  const Graph original = model.graph;
  const GraphIndex graph_index(original);
  const Facts declared = infer_shapes(model).facts;
  NameSource names(original);
  edit_graphs(model.graph, [&](Graph& graph) {
    for (Node& node : std::exchange(graph.nodes, {})) {
      if (is_plain(node, graph_index) && !exempt.contains(node.name) &&
          node.get<int64_t>("hidden_size", 0) >= least_hidden) {
        expand_node(node, graph_index, declared, {graph, names});
      } else {
        graph.nodes.push_back(std::move(node));
      }
    }
  });
  prune(model.graph);
  return model;
}

}  // namespace infermeter
