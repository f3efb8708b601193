#include "graph/transform/batch_any_size.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "base/lists.hpp"
#include "graph/core/editing.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/transform/batch_node.hpp"

namespace infermeter {
namespace {

// The model with the batch in its declarations, and the places of the samples in those values.
BatchedModel with_declarations(Model model, const Facts& facts, const BatchedModel& fixed,
                               int64_t own_batch, int64_t batch) {
  BatchedModel result{std::move(model)};
  for (auto* values : {&result.model.graph.inputs, &result.model.graph.outputs}) {
    for (ValueInfo& value : *values) {
      if (!fixed.values.contains(value.name)) continue;
      const Layout& layout = fixed.values.at(value.name).layout;
      result.values[value.name] = {value.name, layout};
      const Shape seen = facts[value.name].shape.value_or(Shape{});
      if (!value.dims || value.dims->size() != seen.size()) value.dims.emplace(seen.size());
      const Dimension dim = batch < 0 ? Dimension{-1, "batch"} : Dimension{batch};
      if (layout.extra) {
        value.dims->insert(value.dims->begin() + static_cast<ptrdiff_t>(layout.axis), dim);
      } else {
        value.dims->at(layout.axis) = seen.at(layout.axis) == own_batch ? dim : Dimension{};
      }
    }
  }
  return result;
}

// Takes a value from the stack of a Loop, whose first axis holds the samples, to its layout.
void unstack(const std::string& stack, const std::string& name, size_t rank, const Layout& layout,
             const Appender& out) {
  std::vector<int64_t> order = int_range(1, static_cast<int64_t>(rank) + (layout.extra ? 1 : 0));
  order.insert(order.begin() + static_cast<ptrdiff_t>(layout.axis), 0);
  if (layout.axis == 0) {
    out.add("Identity", {stack}, {}, name);
  } else {
    out.add("Transpose", {stack}, {{"perm", order}}, name);
  }
}

}  // namespace

BatchedModel declare_batch(const Model& model, const Facts& facts, const BatchedModel& fixed,
                           int64_t own_batch, int64_t batch) {
  BatchedModel result = with_declarations(model, facts, fixed, own_batch, batch);
  const auto leads_with_batch = [&](const std::string& name) {
    return fixed.values.contains(name) && fixed.values.at(name).layout == Layout{} &&
           facts[name].has_known_shape() && facts[name].shape->front() == own_batch;
  };
  NameSource names(model.graph);
  const Appender out{result.model.graph, names, "batch_"};
  for (Node& node : std::exchange(result.model.graph.nodes, {})) {
    if (is_standard(node, "Reshape") && node.has_input(1) && leads_with_batch(node.inputs[0]) &&
        leads_with_batch(id_of(node))) {
      // A size of 0 copies the operand's.
      Shape all_but_first(facts[id_of(node)].shape->size(), 1);
      all_but_first.front() = 0;
      node.inputs[1] = out.add("Mul", {node.inputs[1], out.ints(all_but_first)});
      node.attributes.erase("allowzero");
    }
    out.append(std::move(node));
  }
  return result;
}

BatchedModel loop_over_batch(const Model& model, const Facts& facts, const BatchedModel& fixed,
                             int64_t batch) {
  BatchedModel result = with_declarations(model, facts, fixed, 1, batch);
  result.per_sample.resize(model.graph.nodes.size());
  std::iota(result.per_sample.begin(), result.per_sample.end(), 0);
  result.model.opsets.emplace("", 13);
  Graph& graph = result.model.graph;
  NameSource names(model.graph);
  const Appender out{graph, names, "batch_"};

  const auto scalar = [&](size_t value) {
    return out.constant(filled(ElementType::int64, {}, static_cast<double>(value)));
  };
  const auto along = [](size_t axis) { return Attributes{{"axis", static_cast<int64_t>(axis)}}; };

  std::vector<ValueInfo> fed = model.graph.inputs;
  std::erase_if(fed, [&](const ValueInfo& input) { return !result.values.contains(input.name); });
  const auto axis_of = [&](const ValueInfo& input) {
    return result.values.at(input.name).layout.axis;
  };
  const std::string count =
      out.add("Gather", {out.add("Shape", {fed.at(0).name}), scalar(axis_of(fed[0]))});
  auto [loop, body] = start_loop(count, result.model.opset(), out);
  const Appender each = out.into(body);

  Renaming inside;
  const std::string place = each.add("Reshape", {body.inputs.front().name, out.ints({1})});
  for (const ValueInfo& input : fed)
    inside[input.name] = each.add("Gather", {input.name, place}, along(axis_of(input)));
  // The nodes stay outside as well, for the outputs that no sample reaches.
  for (Node node : model.graph.nodes) {
    for (const std::string& name : node.outputs) {
      if (!name.empty()) inside[name] = out.fresh(name);
    }
    rename_values(node, inside);
    if (!node.name.empty()) node.name = out.fresh(node.name);
    each.append(std::move(node));
  }

  std::vector<ValueInfo> batched = model.graph.outputs;
  std::erase_if(batched, [&](const ValueInfo& value) {
    return !result.values.contains(value.name) ||
           has(model.graph.inputs, value.name, &ValueInfo::name);
  });
  Renaming unused;
  std::vector<std::string> stacks;
  for (const ValueInfo& output : batched) {
    const Layout& layout = result.values.at(output.name).layout;
    const std::string& made = inside.at(output.name);
    body.outputs.push_back({layout.extra
                                ? each.add("Identity", {made})
                                : each.add("Gather", {made, scalar(0)}, along(layout.axis)),
                            output.type});
    loop.outputs.push_back(stacks.emplace_back(out.fresh("stack")));
    unused[output.name] = out.fresh("unused");
  }
  for (Node& node : graph.nodes) rename_values(node, unused);

  loop.attributes["body"] = std::make_shared<const Graph>(std::move(body));
  out.append(std::move(loop));
  for (size_t i = 0; i < batched.size(); ++i) {
    const std::string& name = batched[i].name;
    unstack(stacks[i], name, facts[name].shape.value_or(Shape{}).size(),
            result.values.at(name).layout, out);
  }
  prune(graph);
  return result;
}

}  // namespace infermeter
