#include "precision/study.hpp"

#include <algorithm>

#include "model/cost.hpp"
#include "model/operators.hpp"
#include "model/shapes.hpp"
#include "transform/editing.hpp"

namespace infermeter {
namespace {

// With shapes, inference skips the branches that these inputs do not take. Other inputs take them,
// so their types are needed too.
void add_types_of_all_branches(Study& study) {
  Model shapeless = study.model;
  for (ValueInfo& input : shapeless.graph.inputs) input.dims.reset();
  Facts seen;
  for (const auto& [name, summary] : study.values) seen.set(name, {summary.type});
  const Facts types = infer_shapes(shapeless, seen).facts;
  const auto complete = [&](const std::string& name) {
    if (study.facts[name].type == ElementType::undefined) {
      study.facts.set(name, {types[name].type, study.facts[name].shape});
    }
  };
  for_each_graph(study.model.graph, [&](const Graph& graph) {
    for (const auto& [name, tensor] : graph.weights) study.facts.set(name, fact_of(tensor));
    for (const ValueInfo& input : graph.inputs) complete(input.name);
    for (const Node& node : graph.nodes) std::ranges::for_each(node.outputs, complete);
  });
}

// A Loop counts as one pass, since its length is not known.
double runs_of_body(const Node& node, const Subgraph& body, const Facts& facts) {
  if (const Subgraph taken = taken_branch(node, facts)) return taken == body ? 1 : 0;
  if (node.op == "If") return 0.5;
  const auto& scanned = facts.input(node, node.inputs.size() - 1).shape;
  if (node.op != "Scan" || !scanned || scanned->empty()) return 1;
  const auto axes = node.get<Shape>("scan_input_axes", {});
  const size_t axis = normalise_axis(axes.empty() ? 0 : axes.back(), scanned->size());
  return static_cast<double>(std::max<int64_t>((*scanned)[axis], 1));
}

// An operator of unknown cost makes each result, and uses each matrix of weights on every row.
double estimate_flops(const Node& node, const Study& study) {
  const auto& input = study.facts.input(node, 0).shape;
  const bool has_rows =
      input && !input->empty() && input->back() > 0 && study.is_float(node.inputs.front());
  const double rows =
      has_rows ? study.elements(node.inputs[0]) / static_cast<double>(input->back()) : 0;
  double flops = study.elements(id_of(node));
  for (const std::string& name : node.inputs) {
    const auto& weight = study.facts[name].value;
    if (weight && weight->shape.size() > 1) flops += 2 * rows * study.elements(name);
  }
  return flops;
}

void weigh(const Graph& graph, double runs, Study& study) {
  for (const Node& node : graph.nodes) {
    const std::vector<Subgraph> bodies = subgraphs_of(node);
    for (const Subgraph& body : bodies)
      weigh(*body, runs * runs_of_body(node, body, study.facts), study);
    const auto counted = bodies.empty() ? count_flops(node, study.facts) : 0.0;
    study.runs[id_of(node)] = runs;
    study.flops[id_of(node)] = runs * (counted ? *counted : estimate_flops(node, study));
  }
}

}  // namespace

double Study::elements(const std::string& value) const {
  const Fact& fact = facts[value];
  return fact.has_known_shape() ? static_cast<double>(element_count(*fact.shape)) : 0;
}

double Study::flops_share(const NodeSet& nodes) const {
  double all = 0;
  double some = 0;
  for (const auto& [id, count] : flops) {
    all += count;
    if (nodes.contains(id)) some += count;
  }
  return all > 0 ? some / all : 0;
}

std::vector<std::string> observable_values(const Model& model) {
  std::vector<std::string> names;
  for (const Node& node : model.graph.nodes) {
    if (!makes_container(node)) std::ranges::copy(node.outputs, std::back_inserter(names));
  }
  std::erase(names, "");
  return names;
}

Study make_study(Model model, const Facts& inputs, ValueSummaries values) {
  Facts seen = inputs;
  for (const auto& [name, summary] : values) {
    if (inputs[name].type == ElementType::undefined) seen.set(name, {summary.type, summary.shape});
  }
  Study study{.model = std::move(model), .values = std::move(values)};
  study.facts = infer_shapes(study.model, seen).facts;
  add_types_of_all_branches(study);
  weigh(study.model.graph, 1, study);
  return study;
}

}  // namespace infermeter
