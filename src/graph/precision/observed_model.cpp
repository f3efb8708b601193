#include "graph/precision/observed_model.hpp"

#include <algorithm>

#include "graph/core/cost.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "graph/onnx/shapes.hpp"

namespace infermeter {
namespace {

// With shapes, inference skips the branches that these inputs do not take. Other inputs take them,
// so their types are needed too.
void add_types_of_all_branches(ObservedModel& observed) {
  Model shapeless = observed.model;
  for (ValueInfo& input : shapeless.graph.inputs) input.dims.reset();
  Facts seen;
  for (const auto& [name, summary] : observed.values) seen.set(name, {summary.type});
  const Facts types = infer_shapes(shapeless, seen).facts;
  const auto complete = [&](const std::string& name) {
    if (observed.facts[name].type == ElementType::undefined) {
      observed.facts.set(name, {types[name].type, observed.facts[name].shape});
    }
  };
  for_each_graph(observed.model.graph, [&](const Graph& graph) {
    for (const auto& [name, tensor] : graph.weights) observed.facts.set(name, fact_of(tensor));
    for (const ValueInfo& input : graph.inputs) complete(input.name);
    for (const Node& node : graph.nodes) std::ranges::for_each(node.outputs, complete);
  });
}

// A Loop counts as one pass, since its length is not known.
double runs_of_body(const Node& node, const Subgraph& body, const Facts& facts) {
  if (const Subgraph taken = taken_branch(node, facts)) return taken == body ? 1 : 0;
  if (node.op == "If") return 0.5;
  return static_cast<double>(std::max<int64_t>(scan_length(node, facts), 1));
}

// An operator of unknown cost makes each result, and uses each matrix of weights on every row.
double estimate_flops(const Node& node, const ObservedModel& observed) {
  const auto& input = observed.facts.input(node, 0).shape;
  const bool has_rows =
      input && !input->empty() && input->back() > 0 && observed.is_float(node.inputs.front());
  const double rows =
      has_rows ? observed.elements(node.inputs[0]) / static_cast<double>(input->back()) : 0;
  double flops = observed.elements(id_of(node));
  for (const std::string& name : node.inputs) {
    const auto& weight = observed.facts[name].value;
    if (weight && weight->shape.size() > 1) flops += 2 * rows * observed.elements(name);
  }
  return flops;
}

void weigh(const Graph& graph, double runs, ObservedModel& observed) {
  for (const Node& node : graph.nodes) {
    const std::vector<Subgraph> bodies = subgraphs_of(node);
    for (const Subgraph& body : bodies)
      weigh(*body, runs * runs_of_body(node, body, observed.facts), observed);
    const auto counted = bodies.empty() ? count_flops(node, observed.facts) : 0.0;
    observed.runs[id_of(node)] = runs;
    observed.flops[id_of(node)] = runs * (counted ? *counted : estimate_flops(node, observed));
  }
}

}  // namespace

double ObservedModel::elements(const std::string& value) const {
  const Fact& fact = facts[value];
  return fact.has_known_shape() ? static_cast<double>(element_count(*fact.shape)) : 0;
}

double ObservedModel::flops_share(const NodeSet& nodes) const {
  double all = 0;
  double some = 0;
  for (const auto& [id, count] : flops) {
    all += count;
    if (nodes.contains(id)) some += count;
  }
  return all > 0 ? some / all : 0;
}

const ConvertedWeight& ObservedModel::converted(
    const std::string& form, const std::function<ConvertedWeight()>& convert) const {
  if (!converted_weights.contains(form)) converted_weights[form] = convert();
  return converted_weights.at(form);
}

std::vector<std::string> observable_values(const Model& model) {
  std::vector<std::string> names;
  for (const Node& node : model.graph.nodes) {
    if (!makes_container(node)) std::ranges::copy(node.outputs, std::back_inserter(names));
  }
  std::erase(names, "");
  return names;
}

ObservedModel make_observed_model(Model model, const Facts& inputs, ValueSummaries values) {
  Facts seen = inputs;
  for (const auto& [name, summary] : values) {
    if (inputs[name].type == ElementType::undefined) seen.set(name, {summary.type, summary.shape});
  }
  ObservedModel observed{.model = std::move(model), .values = std::move(values)};
  observed.facts = infer_shapes(observed.model, seen).facts;
  add_types_of_all_branches(observed);
  weigh(observed.model.graph, 1, observed);
  return observed;
}

}  // namespace infermeter
