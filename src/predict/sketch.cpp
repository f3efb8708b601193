#include "predict/sketch.hpp"

#include "graph/core/editing.hpp"
#include "graph/core/fold.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/onnx/shapes.hpp"
#include "graph/precision/half.hpp"
#include "graph/precision/int8.hpp"
#include "graph/precision/simplified_model.hpp"

namespace infermeter {
namespace {

void hollow_out(Graph& graph) {
  const auto empty = [](Tensor& tensor) {
    if (is_floating(tensor.type) && tensor.size() > max_folded_elements) {
      tensor = hollow_tensor(tensor.type, tensor.shape);
    }
  };
  for (auto& weight : graph.weights) empty(weight.second);
  for (Node& node : graph.nodes) {
    for (auto& attribute : node.attributes) {
      if (auto* tensor = std::get_if<Tensor>(&attribute.second)) empty(*tensor);
    }
  }
}

}  // namespace

ObservedModel with_assumed_ranges(Model model, const Facts& inputs) {
  constexpr double reach = 4;
  const Facts facts = infer_shapes(model, inputs).facts;
  std::vector<std::string> names = observable_values(model);
  for (const ValueInfo& input : model.graph.inputs) names.push_back(input.name);
  ValueSummaries values;
  for (const std::string& name : names) {
    const Fact& fact = facts[name];
    if (fact.has_known_shape()) values[name] = {fact.type, *fact.shape, -reach, reach};
  }
  // Unlike the others, a value that follows a clamp at zero can be quantised from there.
  for (const Node& node : model.graph.nodes) {
    if ((node.op == "Relu" || node.op == "Clip") && values.contains(id_of(node))) {
      values[id_of(node)].low = 0;
    }
  }
  return make_observed_model(std::move(model), inputs, std::move(values));
}

Model sketch_conversion(Model model, const Facts& inputs, const Setting& setting,
                        const Int8Costs& costs, bool strict) {
  edit_graphs(model.graph, hollow_out);
  if (precision_of(model) != Precision::fp32) model = widen_to_float32(std::move(model));
  if (setting.precision == Precision::fp32) return model;
  if (setting.precision != Precision::int8) {
    const ElementType type = element_type_of(setting.precision);
    const ObservedModel observed =
        with_assumed_ranges(simplify_for(model, inputs, setting.precision, {}, {}).model, inputs);
    return write_half(observed, type, choose_half(observed, type).nodes, HalfForm::plain);
  }
  const Int8Scheme scheme = setting.int8_scheme();
  const auto least_hidden =
      scheme.allows_dynamic ? std::optional(strict ? 1 : least_gainful_hidden) : std::nullopt;
  const ObservedModel observed = with_assumed_ranges(
      simplify_for(model, inputs, Precision::int8, least_hidden, {}).model, inputs);
  const Int8Choice choice =
      keep_gainful(observed, scheme, costs, choose_int8(observed, scheme, "auto", strict), 1);
  return choice.nodes().empty() ? std::move(model) : write_int8(observed, scheme, choice, {}).model;
}

}  // namespace infermeter
