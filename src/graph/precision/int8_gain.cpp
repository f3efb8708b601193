// A rough model of one core's time, in nanoseconds. Only the sign of a gain is used.

#include <algorithm>

#include "graph/core/graph.hpp"
#include "graph/precision/int8.hpp"
#include "graph/precision/int8_placement.hpp"
#include "graph/precision/int8_weights.hpp"

namespace infermeter {
namespace {

constexpr double flops_per_ns = 85;
constexpr double depthwise_flops_per_ns = 22;
// A layer that uses each weight only a few times waits for them to arrive.
constexpr double weight_bytes_per_ns = 45;
constexpr double kernel_ns = 500;
constexpr double product_kernel_ns = 2000;
constexpr double channel_ns = 4;
// For each element: scaling a 32-bit sum; gathering a window's operands; quantising or
// dequantising; the transpose that goes with that, since integer convolutions put channels last.
constexpr double rescale_ns = 0.3;
constexpr double window_ns = 1.2;
constexpr double convert_ns = 0.15;
constexpr double transpose_ns = 0.3;
// ONNX Runtime moves a QuantizeLinear up over a MaxPool, and then pools with a slow kernel.
constexpr double pool_ns = 4;
constexpr double light_node_gain_ns = 0.05;
// A gain that is smaller than this share of the time is within the model's error.
constexpr double least_gain_share = 0.05;

struct Balance {
  double float_ns = 0;
  double gain_ns = 0;

  bool pays() const { return gain_ns > least_gain_share * float_ns; }
};

struct Estimator {
  const ObservedModel& observed;
  const Int8Scheme& scheme;
  double batch_factor;
  GraphIndex graph_index{observed.model.graph};

  // For one run of the node.
  Balance of_product(const std::string& id, bool is_dynamic) const {
    const Node& node = *graph_index.maker(id);
    const double runs = observed.runs.at(id);
    const Tensor* weights = graph_index.float_weight(node, 1);
    const double count = weights != nullptr ? static_cast<double>(weights->size()) : 0;
    // A node in a branch that was not taken has no shapes, and counts as one row.
    const double flops =
        std::max(runs > 0 ? observed.flops.at(id) / runs : 0, 2 * count) * batch_factor;
    const bool depthwise = is_depthwise(node, graph_index);
    const double compute = flops / (depthwise ? depthwise_flops_per_ns : flops_per_ns);
    const double results = elements(id);
    const double before = std::max(compute, 4 * count / weight_bytes_per_ns);
    double after = std::max(compute / scheme.speedup, count / weight_bytes_per_ns) +
                   rescale_ns * results + product_kernel_ns;
    if (weights != nullptr) {
      after += channel_ns *
               static_cast<double>(weights->shape[weight_axes(node, weights->shape).channel]);
    }
    // ConvInteger is slower than the float32 kernel.
    if (is_dynamic && node.op == "Conv") after += before;
    if (node.op == "Conv" && weights != nullptr && !depthwise) {
      const auto window = static_cast<double>(element_count(std::span(weights->shape).subspan(2)));
      const double places = results / static_cast<double>(weights->shape[0]) *
                            static_cast<double>(node.get<int64_t>("group", 1));
      if (window > 1) after += window_ns * window * places;
    }
    if (is_dynamic) after += 2 * convert_ns * elements(node.inputs[0]);
    return {before, before - after};
  }

  // The balance of each stretch of nodes that pass integers to one another, by any of its nodes.
  std::map<std::string, Balance> of_stretches(const NodeSet& products) const {
    const Placement placement = place_int8(observed, graph_index, scheme, products);
    std::map<std::string, std::string> leaders;  // of nodes and of values, as in union-find
    const auto leader = [&](std::string name) {
      while (leaders.contains(name)) name = leaders.at(name);
      return name;
    };
    std::vector<std::pair<std::string, Balance>> parts;
    for (const Node& node : observed.model.graph.nodes) {
      const std::string& id = id_of(node);
      if (!placement.nodes.contains(id)) continue;
      std::vector<std::string> linked = activations_of(node, observed, graph_index);
      for (const std::string& result : placement.results_of(node)) {
        if (placement.results.contains(result)) linked.push_back(result);
      }
      for (const std::string& value : linked) {
        if (leader(value) != leader(id)) leaders[leader(id)] = leader(value);
      }
      parts.emplace_back(id, products.contains(id) ? of_product(id, false)
                                                   : Balance{0, light_node_gain_ns * elements(id)});
    }
    for (const std::string& value : placement.operands) {
      if (placement.results.contains(value)) continue;
      parts.emplace_back(value, conversion(value));
      const Node* maker = graph_index.maker(value);
      if (maker != nullptr && maker->op == "MaxPool" && scheme.is_integer_only) {
        parts.emplace_back(value, Balance{0, -pool_ns * elements(maker->inputs.at(0))});
      }
    }
    for (const std::string& value : placement.results) {
      if (leaves_as_float(value, placement)) parts.emplace_back(value, conversion(value));
    }
    std::map<std::string, Balance> totals;
    for (const auto& [name, part] : parts) {
      Balance& total = totals[leader(name)];
      total = {total.float_ns + part.float_ns, total.gain_ns + part.gain_ns};
    }
    std::map<std::string, Balance> balances;
    for (const std::string& id : products) balances[id] = totals.at(leader(id));
    for (const auto& total : totals) balances[""].gain_ns += total.second.gain_ns;
    return balances;
  }

  double elements(const std::string& value) const {
    return observed.elements(value) * batch_factor;
  }

  Balance conversion(const std::string& value) const {
    const auto& shape = observed.facts[value].shape;
    const bool is_image = shape && shape->size() > 2 && shape->at(1) > 1;
    return {0, -kernel_ns - elements(value) * (convert_ns + (is_image ? transpose_ns : 0))};
  }

  bool leaves_as_float(const std::string& value, const Placement& placement) const {
    return graph_index.is_output(value) ||
           std::ranges::any_of(graph_index.readers(value), [&](const Node* reader) {
             return !placement.nodes.contains(id_of(*reader)) && reader->op != "Shape";
           });
  }
};

}  // namespace

Int8Choice keep_gainful(const ObservedModel& observed, const Int8Scheme& scheme, Int8Choice choice,
                        double batch_factor) {
  if (scheme.speedup == 0) return choice;
  const Estimator estimator{observed, scheme, batch_factor};
  const NodeSet candidates = choice.nodes();
  std::erase_if(choice.dynamic,
                [&](const auto& id) { return !estimator.of_product(id, true).pays(); });

  // A node that loses by itself stays where leaving it out would cut a stretch at a greater cost.
  auto balances = estimator.of_stretches(choice.calibrated);
  for (const std::string& id : candidates) {
    if (!choice.calibrated.contains(id) || estimator.of_product(id, false).gain_ns > 0) continue;
    NodeSet fewer = choice.calibrated;
    fewer.erase(id);
    auto trial = estimator.of_stretches(fewer);
    if (trial[""].gain_ns <= balances[""].gain_ns) continue;
    choice.calibrated = std::move(fewer);
    balances = std::move(trial);
  }
  std::erase_if(choice.calibrated, [&](const std::string& id) { return !balances.at(id).pays(); });

  const NodeSet chosen = choice.nodes();
  for (const std::string& id : candidates) {
    if (!chosen.contains(id))
      choice.kept[id] = "its conversions would cost more time than int8 saves";
  }
  return choice;
}

}  // namespace infermeter
