#include "graph/precision/int8_gain.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "graph/precision/int8_placement.hpp"
#include "graph/precision/int8_weights.hpp"

namespace infermeter {
namespace {

// A gain that is smaller than this share of the time is within the estimate's error.
constexpr double least_gain_share = 0.05;

// Of a product, in one precision.
struct ProductPrices {
  double kernel = 0;
  double conv_flop = 0;
  double depthwise_flop = 0;
  double matrix_flop = 0;
  double weight = 0;  // a layer that uses each only a few times waits for them to arrive
  double conv_result = 0;
  double matrix_result = 0;
  double light_element = 0;  // of a sum or the like between products
  double resized_element = 0;
};

struct Prices {
  ProductPrices wide;
  ProductPrices narrow;
  double call = 0;
  double other_element = 0;
  double channel = 0;  // of an integer product, each of which has a scale
  double window = 0;   // an operand's address, which an integer convolution gathers
  double depthwise_window = 0;
  double dynamic_kernel = 0;
  double dynamic_operand = 0;
  double dynamic_conv_flop = 0;
  double dynamic_conv_weight = 0;  // these are packed again in every call
  double conversion = 0;
  double converted_element = 0;
  double transposed_element = 0;  // integer convolutions may put channels last
  // ONNX Runtime moves a QuantizeLinear up over a MaxPool, and then pools with a slow kernel.
  double pooled_element = 0;

  std::vector<std::pair<std::string, double*>> by_name() {
    std::vector<std::pair<std::string, double*>> all = {
        {"call", &call},
        {"other_element", &other_element},
        {"channel", &channel},
        {"window", &window},
        {"depthwise_window", &depthwise_window},
        {"dynamic_kernel", &dynamic_kernel},
        {"dynamic_operand", &dynamic_operand},
        {"dynamic_conv_flop", &dynamic_conv_flop},
        {"dynamic_conv_weight", &dynamic_conv_weight},
        {"conversion", &conversion},
        {"converted_element", &converted_element},
        {"transposed_element", &transposed_element},
        {"pooled_element", &pooled_element}};
    for (const auto& [prefix, own] : {std::pair("fp32_", &wide), std::pair("int8_", &narrow)}) {
      for (const auto& [name, price] : {std::pair("kernel", &own->kernel),
                                        {"conv_flop", &own->conv_flop},
                                        {"depthwise_flop", &own->depthwise_flop},
                                        {"matrix_flop", &own->matrix_flop},
                                        {"weight", &own->weight},
                                        {"conv_result", &own->conv_result},
                                        {"matrix_result", &own->matrix_result},
                                        {"light_element", &own->light_element},
                                        {"resized_element", &own->resized_element}})
        all.emplace_back(std::string(prefix) + name, price);
    }
    return all;
  }
};

struct Balance {
  double float_ns = 0;
  double gain_ns = 0;

  bool pays() const { return gain_ns > least_gain_share * float_ns; }
};

// Every time here is a sum of prices times amounts, which is how the prices can be fitted.
struct Estimator {
  const ObservedModel& observed;
  const Int8Scheme& scheme;
  double batch_factor;
  Prices prices{};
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
    const bool is_conv = node.op.starts_with("Conv");
    const bool depthwise = is_depthwise(node, graph_index);
    const double results = elements(id);
    const auto time_at = [&](const ProductPrices& each) {
      const double conv_flop = depthwise ? each.depthwise_flop : each.conv_flop;
      return each.kernel + count * each.weight + flops * (is_conv ? conv_flop : each.matrix_flop) +
             results * (is_conv ? each.conv_result : each.matrix_result);
    };
    const double before = time_at(prices.wide);
    ProductPrices narrow = prices.narrow;
    if (is_dynamic) narrow.conv_flop = narrow.depthwise_flop = prices.dynamic_conv_flop;
    double after = time_at(narrow);
    if (weights != nullptr) {
      after += prices.channel *
               static_cast<double>(weights->shape[weight_axes(node, weights->shape).channel]);
    }
    if (node.op == "Conv" && weights != nullptr) {
      const auto window = static_cast<double>(element_count(std::span(weights->shape).subspan(2)));
      const double places = results / static_cast<double>(weights->shape[0]);
      // Only the static kernel takes all the groups of a depthwise layer at once.
      const double price = depthwise && !is_dynamic
                               ? prices.depthwise_window
                               : prices.window * static_cast<double>(node.get<int64_t>("group", 1));
      if (window > 1) after += price * window * places;
    }
    if (is_dynamic) {
      after += prices.dynamic_kernel + prices.dynamic_operand * elements(node.inputs[0]);
      if (is_conv) after += prices.dynamic_conv_weight * count;
    }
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
      const double light_gain = light_ns(node, prices.wide) - light_ns(node, prices.narrow);
      parts.emplace_back(id,
                         products.contains(id) ? of_product(id, false) : Balance{0, light_gain});
    }
    for (const std::string& value : placement.operands) {
      if (placement.results.contains(value)) continue;
      parts.emplace_back(value, conversion(value));
      const Node* maker = graph_index.maker(value);
      if (maker != nullptr && maker->op == "MaxPool" && scheme.is_integer_only) {
        parts.emplace_back(value,
                           Balance{0, -prices.pooled_element * elements(maker->inputs.at(0))});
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

  double call_ns(const Int8Choice& choice) const {
    double ns = prices.call - of_stretches(choice.calibrated)[""].gain_ns;
    for (const Node& node : observed.model.graph.nodes) {
      const std::string& id = id_of(node);
      if (is_plain_product(node.op)) {
        const Balance balance = of_product(id, true);
        ns += balance.float_ns - (choice.dynamic.contains(id) ? balance.gain_ns : 0);
      } else if (node.op == "Add" || node.op == "Resize") {
        ns += light_ns(node, prices.wide);
      } else {
        ns += prices.other_element * elements(node.inputs.at(0));
      }
    }
    return ns;
  }

  double light_ns(const Node& node, const ProductPrices& each) const {
    if (is_reshaping(node)) return 0;
    return elements(id_of(node)) *
           (node.op == "Resize" ? each.resized_element : each.light_element);
  }

  double elements(const std::string& value) const {
    return observed.elements(value) * batch_factor;
  }

  Balance conversion(const std::string& value) const {
    const auto& shape = observed.facts[value].shape;
    const bool is_image = shape && shape->size() > 2 && shape->at(1) > 1;
    const double each = prices.converted_element + (is_image ? prices.transposed_element : 0);
    return {0, -prices.conversion - elements(value) * each};
  }

  bool leaves_as_float(const std::string& value, const Placement& placement) const {
    return graph_index.is_output(value) ||
           std::ranges::any_of(graph_index.readers(value), [&](const Node* reader) {
             return !placement.nodes.contains(id_of(*reader)) && reader->op != "Shape";
           });
  }
};

}  // namespace

std::vector<std::string> int8_work_kinds() {
  return map_list(Prices().by_name(), [](const auto& named) { return named.first; });
}

std::vector<double> int8_work(const ObservedModel& observed, const Int8Scheme& scheme,
                              const Int8Choice& choice) {
  Estimator estimator{observed, scheme, 1};
  return map_list(estimator.prices.by_name(), [&](const auto& named) {
    estimator.prices = {};
    *named.second = 1;
    return estimator.call_ns(choice);
  });
}

Int8Choice keep_gainful(const ObservedModel& observed, const Int8Scheme& scheme,
                        const Int8Costs& costs, Int8Choice choice, double batch_factor) {
  if (costs.empty()) return choice;
  Estimator estimator{observed, scheme, batch_factor};
  for (const auto& [name, price] : estimator.prices.by_name()) *price = entry_or(costs, name, 0.0);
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
