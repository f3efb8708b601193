#include "predict/operations.hpp"

#include <algorithm>
#include <utility>

#include "base/lists.hpp"
#include "graph/core/cost.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "graph/onnx/shapes.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

double flops_in(const Graph& graph, const Facts& facts) {
  double flops = 0;
  for_each_graph(graph, [&](const Graph& each) {
    for (const Node& node : each.nodes) flops += 1 + count_flops(node, facts).value_or(0);
  });
  return flops;
}

Precision precision_in(const Node& node, const Facts& facts) {
  const Precision own = precision_of(facts.input(node, node.op == "Where" ? 1 : 0).type);
  return is_narrow(own) ? own : Precision::fp32;
}

class Lister {
 public:
  Lister(Operations& into, bool folds_shapes) : out_(into), folds_shapes_(folds_shapes) {}

  void add_graph(const Graph& graph, double runs) {
    for (const auto& weight : graph.weights) out_.constants.insert(weight.first);
    for (const Node& node : graph.nodes) add_node(node, runs);
  }

  // An operator between dequantised operands and a quantised result works on the integers.
  void read_through_dequantising() {
    std::vector<Operation>& list = out_.list;
    const auto is_step = [&](std::optional<size_t> index, std::string_view op) {
      return index && list[*index].op == op;
    };
    std::vector<std::optional<size_t>> taken_by(list.size());
    for (size_t index = 0; index < list.size(); ++index) {
      Operation& operation = list[index];
      const auto is_dequantised = [&](const std::string& value) {
        const auto maker = out_.maker(value);
        return is_step(maker, "DequantizeLinear") && !list[*maker].inputs.empty() &&
               precision_of(out_.facts[list[*maker].inputs.front()].type) == Precision::int8;
      };
      const auto is_quantised = [&](const std::string& value) {
        return is_step(out_.only_reader(value), "QuantizeLinear");
      };
      if (operation.inputs.empty() || operation.op == "QuantizeLinear" ||
          !std::ranges::all_of(operation.inputs, is_dequantised) ||
          !(multiplies(operation) || std::ranges::all_of(operation.outputs, is_quantised))) {
        continue;
      }
      operation.precision = Precision::int8;
      for (std::string& input : operation.inputs) {
        const size_t step = *out_.maker(input);
        if (!taken_by[step]) taken_by[step] = index;
        input = list[step].inputs.front();
      }
    }
    out_.connect();
    for (size_t index = 0; index < list.size(); ++index) {
      if (!taken_by[index]) continue;
      const std::string& value = list[index].outputs.front();
      if (!out_.readers(value).empty() || out_.results.contains(value)) continue;
      list[*taken_by[index]].nodes.push_back(list[index].node);
      list[index].node = nullptr;
    }
    out_.connect();
  }

  // A runtime may dequantise such weights on every call, or have a kernel of its own for them.
  void doubt_packed_weights() {
    const Node* first = nullptr;
    for (const Operation& operation : out_.list) {
      const Node& node = *operation.node;
      if (!multiplies(operation) || operation.precision == Precision::int8 || !node.has_input(1) ||
          !packed_weights_.erase(node.inputs[1])) {
        continue;
      }
      out_.packed_weights += out_.elements(node.inputs[1]);
      if (first == nullptr) first = &node;
    }
    if (first != nullptr) out_.warnings.add(warning::counted_as_float, describe(*first));
  }

 private:
  void add_node(const Node& node, double runs) {
    Operation operation{node.op, &node, {&node}, {}, {}, precision_in(node, out_.facts), runs};
    for (const std::string& input : reads_of(node)) {
      if (!input.empty() && !out_.constants.contains(input)) operation.inputs.push_back(input);
    }
    std::ranges::copy_if(node.outputs, std::back_inserter(operation.outputs),
                         [](const std::string& name) { return !name.empty(); });
    if (operation.outputs.empty()) return;
    const std::vector<Subgraph> bodies = subgraphs_of(node);
    const bool is_known_size =
        folds_shapes_ && reads_shape(node) && out_.facts.input(node, 0).has_known_shape();
    if (is_known_size || (operation.inputs.empty() && bodies.empty() && !is_random(node))) {
      out_.constants.insert(operation.outputs.begin(), operation.outputs.end());
      if (node.op == "DequantizeLinear" ||
          (node.has_input(0) && packed_weights_.contains(node.inputs[0])))
        packed_weights_.insert(operation.outputs.front());
      return;
    }
    if (has_data_dependent_work(node)) doubt(node, "its work depends on the data");
    // In training mode it is no longer the Dropout that runtimes remove.
    if (node.op == "Dropout" && is_random(node)) operation.op = "TrainingDropout";
    if (!bodies.empty()) add_bodies(node, bodies, runs);
    out_.list.push_back(std::move(operation));
  }

  void add_bodies(const Node& node, const std::vector<Subgraph>& bodies, double runs) {
    out_.has_control_flow = true;
    if (const Subgraph taken = taken_branch(node, out_.facts)) return add_graph(*taken, runs);
    if (node.op == "If") {
      doubt(node, "the data chooses its branch, and the costlier one was counted");
      const auto cost = [&](const Subgraph& body) { return flops_in(*body, out_.facts); };
      return add_graph(**std::ranges::max_element(bodies, {}, cost), runs);
    }
    const std::optional<int64_t> trips = passes_of(node, out_.facts);
    if (!trips && !std::exchange(out_.is_lower_bound, true))
      out_.warnings.add(warning::lower_bound, describe(node));
    for (const Subgraph& body : bodies) {
      add_graph(*body, runs * static_cast<double>(trips.value_or(1)));
    }
  }

  void doubt(const Node& node, std::string_view why) {
    constexpr size_t most_warnings = 3;
    out_.is_open_ended = true;
    if (out_.warnings.size() < most_warnings)
      out_.warnings.add(warning::cost_unknown, describe(node), why);
  }

  Operations& out_;
  bool folds_shapes_;
  std::unordered_set<std::string> packed_weights_;
};

}  // namespace

void Operations::connect() {
  std::erase_if(list, [](const Operation& operation) { return operation.node == nullptr; });
  ValueIndex::operator=({});
  for (const std::string& result : results) add_output(result);
  for (size_t index = 0; index < list.size(); ++index)
    add(index, list[index].inputs, list[index].outputs);
}

Shape Operations::shape(const std::string& value) const {
  Shape sizes = facts[value].shape.value_or(Shape{});
  std::ranges::replace_if(sizes, [](int64_t size) { return size < 0; }, 1);
  return sizes;
}

Operations list_operations(const Model& model, const Facts& facts, bool folds_shapes) {
  Operations operations{{}, facts};
  operations.opset = model.opset();
  for (const ValueInfo& output : model.graph.outputs) operations.results.insert(output.name);
  Lister lister(operations, folds_shapes);
  lister.add_graph(model.graph, 1);
  operations.connect();
  if (has(operations.list, "DequantizeLinear", &Operation::op) &&
      precision_of(model) == Precision::int8) {
    lister.read_through_dequantising();
  }
  lister.doubt_packed_weights();
  return operations;
}

}  // namespace infermeter
