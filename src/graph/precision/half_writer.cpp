#include <algorithm>
#include <utility>

#include "graph/core/editing.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/precision/half.hpp"

namespace infermeter {
namespace {

constexpr ElementType wide_type = ElementType::float32;

// The names under which an original value exists so far.
struct Forms {
  std::string wide;
  std::string narrow;
  bool is_born_narrow = false;
};
using Scope = NameMap<Forms>;

struct HalfWriter {
  const ObservedModel& observed;
  ElementType type;
  const NodeSet& nodes;
  HalfForm form;
  GraphIndex graph_index{observed.model.graph};
  NameSource names{observed.model.graph};
  Graph narrow_weights{};  // they join the main graph, where every subgraph sees them
  Renaming weight_names{};

  Model write() {
    Model model = observed.model;
    Scope scope;
    for (ValueInfo& input : model.graph.inputs) {
      if (form != HalfForm::narrow_io || input.type != wide_type) continue;
      input.type = type;
      scope[input.name] = {"", input.name, true};
    }
    write_graph(model.graph, scope, form == HalfForm::narrow_io);
    model.graph.weights.merge(narrow_weights.weights);
    prune(model.graph);
    keep_one_copy(model.graph);
    return model;
  }

  // A weight that is still read in float32 is narrowed by a node, which runtimes fold as they load.
  void keep_one_copy(Graph& graph) {
    const size_t count = graph.nodes.size();
    for (const auto& [wide, narrow] : weight_names) {
      if (graph.weights.contains(wide) && graph.weights.at(wide).shape.size() > 1 &&
          graph.weights.erase(narrow) > 0)
        Appender{graph, names}.cast(wide, type, narrow);
    }
    std::rotate(graph.nodes.begin(), graph.nodes.begin() + static_cast<ptrdiff_t>(count),
                graph.nodes.end());
  }

  // A cast that a subgraph adds is its own, so the scope is a copy.
  void write_graph(Graph& graph, Scope scope, bool narrows_outputs) {
    const Appender out{graph, names};
    for (ValueInfo& output : graph.outputs) {
      if (narrows_outputs && output.type == wide_type && !graph.weights.contains(output.name))
        output.type = type;
    }
    for (Node& node : std::exchange(graph.nodes, {})) {
      const auto narrowing = narrowing_for(node, scope);
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.has_input(i))
          node.inputs[i] = form_of(node.inputs[i], narrowing && narrowing->inputs[i], scope, out);
      }
      edit_subgraphs(node, [&](Graph& inner) { write_graph(inner, scope, false); });
      add_node(std::move(node), narrowing, scope, out, narrows_outputs);
    }
  }

  std::optional<Narrowing> narrowing_for(const Node& node, const Scope& scope) const {
    if (!nodes.contains(id_of(node))) return std::nullopt;
    // Moving a float32 value gains nothing from a cast before it.
    const bool moves = only_moves(node) && node.op != "ConstantOfShape";
    const auto is_narrow = [&](const std::string& name) {
      return scope.contains(name) && scope.at(name).is_born_narrow;
    };
    if (moves && std::ranges::none_of(node.inputs, is_narrow) &&
        graph_index.float_weight(node, 0) == nullptr) {
      return std::nullopt;
    }
    return narrowing_of(node, type, observed);
  }

  void add_node(Node node, const std::optional<Narrowing>& narrowing, Scope& scope,
                const Appender& out, bool narrows_outputs) {
    const std::vector<std::string> results = node.outputs;
    std::vector<std::string> made = results;
    const auto is_narrow = [&](size_t i) { return narrowing && narrowing->outputs[i]; };
    for (size_t i = 0; i < results.size(); ++i) {
      // A graph's output keeps its name for the type that it declares.
      const bool is_output =
          graph_index.is_output(results[i]) && (is_narrow(i) || observed.is_float(results[i]));
      if (is_output && is_narrow(i) != narrows_outputs) made[i] = names.fresh(results[i]);
    }
    if (!results.empty() && is_narrow(0) && form != HalfForm::simulated) set_type_attribute(node);
    node.outputs = made;
    out.append(std::move(node));
    for (size_t i = 0; i < results.size(); ++i) {
      if (is_narrow(i)) {
        scope[results[i]] = {"", form == HalfForm::simulated ? narrowed(made[i], out) : made[i],
                             true};
      }
      if (made[i] == results[i]) continue;
      if (is_narrow(i)) {
        scope[results[i]].wide = out.cast(scope[results[i]].narrow, wide_type, results[i]);
      } else {
        scope[results[i]] = {made[i], out.cast(made[i], type, results[i])};
      }
    }
  }

  void set_type_attribute(Node& node) const {
    if (node.op == "Cast") node.attributes["to"] = static_cast<int64_t>(type);
    if (node.op != "ConstantOfShape") return;
    const Tensor zero = filled(wide_type, {1}, 0);
    node.attributes["value"] = with_type(node.get<Tensor>("value", zero), type);
  }

  std::string narrowed(const std::string& value, const Appender& out) const {
    // OpenVINO drops a cast and goes by the first of both names, so the new one must sort later.
    std::string narrow = out.cast(value, type, out.fresh(value));
    // The Identity keeps a runtime from cancelling the two casts.
    return form == HalfForm::simulated ? out.cast(out.add("Identity", {narrow}), wide_type)
                                       : narrow;
  }

  std::string form_of(const std::string& value, bool narrow, Scope& scope, const Appender& out) {
    const Tensor* weight = graph_index.weight(value);
    if (narrow && weight != nullptr && form != HalfForm::simulated) {
      std::string& name = weight_names[value];
      if (!name.empty()) return name;
      const auto round = [&] { return ConvertedWeight{with_type(*weight, type)}; };
      const Tensor& rounded = observed.converted(std::string(name_of(type)) + value, round).values;
      return name = Appender{narrow_weights, names}.constant(rounded, value);
    }
    Forms& forms = scope.try_emplace(value, Forms{value}).first->second;
    if (narrow && forms.narrow.empty()) forms.narrow = narrowed(forms.wide, out);
    if (!narrow && forms.wide.empty())
      forms.wide = out.cast(forms.narrow, wide_type, names.fresh(forms.narrow));
    return narrow ? forms.narrow : forms.wide;
  }
};

bool is_half(ElementType type) {
  return type == ElementType::float16 || type == ElementType::bfloat16;
}

void widen(Tensor& tensor) {
  if (is_half(tensor.type)) tensor = with_type(tensor, wide_type);
}

void widen(Graph& graph) {
  for (auto& weight : graph.weights) widen(weight.second);
  for (auto* values : {&graph.inputs, &graph.outputs}) {
    for (ValueInfo& value : *values) {
      if (is_half(value.type)) value.type = wide_type;
    }
  }
  for (Node& node : graph.nodes) {
    for (auto& [key, attribute] : node.attributes) {
      if (auto* tensor = std::get_if<Tensor>(&attribute)) widen(*tensor);
      const auto* type = key == "to" || key == "dtype" ? std::get_if<int64_t>(&attribute) : nullptr;
      if (type != nullptr && is_half(static_cast<ElementType>(*type)))
        attribute = static_cast<int64_t>(wide_type);
    }
  }
}

}  // namespace

Model write_half(const ObservedModel& observed, ElementType type, const NodeSet& nodes,
                 HalfForm form) {
  return HalfWriter{observed, type, nodes, form}.write();
}

Model widen_to_float32(Model model) {
  Graph& graph = model.graph;
  const auto inputs = graph.inputs;
  const auto outputs = graph.outputs;
  edit_graphs(graph, [](Graph& each) { widen(each); });
  graph.inputs = inputs;
  graph.outputs = outputs;

  NameSource names(graph);
  Renaming inner;
  for (const auto* values : {&inputs, &outputs}) {
    for (const ValueInfo& value : *values) {
      if (is_half(value.type)) inner.emplace(value.name, names.fresh(value.name));
    }
  }
  for (Node& node : graph.nodes) rename_values(node, inner);
  const Appender out{graph, names};
  for (const ValueInfo& input : inputs) {
    if (auto entry = inner.extract(input.name)) out.cast(input.name, wide_type, entry.mapped());
  }
  for (const ValueInfo& output : outputs) {
    if (auto entry = inner.extract(output.name)) out.cast(entry.mapped(), output.type, output.name);
  }
  sort_nodes(graph);
  return model;
}

}  // namespace infermeter
