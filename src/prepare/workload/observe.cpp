#include "prepare/workload/observe.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"

namespace infermeter {

std::vector<TensorMap> observe_values(Runtimes& runtimes, ModelSource& source, Model model,
                                      const std::vector<std::string>& names,
                                      std::span<const TensorMap> inputs) {
  // The runtime works out the type of an output that declares none.
  model.graph.outputs.clear();
  for (const std::string& name : names) model.graph.outputs.push_back({name});
  const ScratchFile file = source.stage(model, runtimes.scratch());
  Reference reference(runtimes, file.path(), model);
  return map_list(inputs, [&](const TensorMap& each) { return reference.run(each); });
}

void observe_shapes(Runtimes& runtimes, ModelSource& source, Model model,
                    std::span<const TensorMap> inputs, Facts& facts) {
  NameSource names(model.graph);
  std::vector<std::string> measured;
  std::vector<std::string> shapes;
  for (const Node& node : model.graph.nodes) {
    for (const std::string& output : node.outputs) {
      if (!output.empty() && !makes_container(node)) measured.push_back(output);
    }
  }
  shapes.reserve(measured.size());
  for (const std::string& name : measured) {
    model.graph.nodes.push_back({"Shape", {name}, {shapes.emplace_back(names.fresh("shape"))}});
  }
  if (shapes.empty()) return;
  model.opsets.emplace("", 13);

  const std::vector<TensorMap> runs =
      observe_values(runtimes, source, std::move(model), shapes, inputs);
  for (size_t i = 0; i < measured.size(); ++i) {
    Shape shape = to_ints(runs.front().at(shapes[i]));
    for (const TensorMap& run : runs) {
      const Shape other = to_ints(run.at(shapes[i]));
      if (other.size() != shape.size()) shape = {-1};
      for (size_t axis = 0; axis < std::min(shape.size(), other.size()); ++axis) {
        if (shape[axis] != other[axis]) shape[axis] = -1;
      }
    }
    facts.set(measured[i], {.shape = shape});
  }
}

void observe_parameters(Runtimes& runtimes, ModelSource& source, const Model& model,
                        std::span<const TensorMap> inputs, Facts& facts) {
  std::set<std::string> unknown;
  for (const Node& node : model.graph.nodes) {
    for (size_t operand = 1; operand < node.inputs.size(); ++operand) {
      const Fact& fact = facts.input(node, operand);
      if (!fact.value && !is_floating(fact.type) && fact.has_known_shape() &&
          fact.shape->size() <= 1 &&
          std::cmp_less_equal(element_count(*fact.shape), 2 * max_rank)) {
        unknown.insert(node.inputs[operand]);
      }
    }
  }
  if (unknown.empty()) return;
  const auto runs =
      observe_values(runtimes, source, model, {unknown.begin(), unknown.end()}, inputs);
  for (const auto& [name, tensor] : runs.front()) {
    const auto agrees = [&](const TensorMap& run) { return identical(run.at(name), tensor); };
    if (std::ranges::all_of(runs, agrees)) facts.set(name, fact_of(tensor));
  }
}

}  // namespace infermeter
