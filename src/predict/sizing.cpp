#include "predict/sizing.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/shapes.hpp"
#include "graph/transform/batch.hpp"
#include "graph/transform/opset.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

SizedModel rewritten(const Model& model, const FeedPlan& plan, int64_t batch) {
  BatchRequest request{.own_batch = plan.batch, .batch = batch};
  for (const InputPlan& input : plan.inputs) {
    if (input.batch_axis) request.input_axes[input.name] = *input.batch_axis;
  }
  if (request.input_axes.empty()) {
    throw UnsupportedError("no input has a batch axis; name one with --batch-axis");
  }
  const SizedModel single = size_model(model, plan.facts());
  return size_model(rewrite_batch(model, single.facts, request).model,
                    at_batch(plan, batch).facts());
}

SizedModel at_any_batch(const Model& model, const FeedPlan& plan, int64_t batch) {
  if (batch == plan.batch) return size_model(model, plan.facts());
  if (!plan.batch_is_open) return rewritten(model, plan, batch);
  try {
    return size_model(model, at_batch(plan, batch).facts());
  } catch (const UnsupportedError&) {
    // A model can declare an open batch and still have a batch of 1 written into its graph.
    return rewritten(model, plan, batch);
  }
}

// A loop whose count is known only with these inputs' values.
const Node* loop_counted_by(const std::vector<std::string>& inputs, const SizedModel& sized) {
  Facts blind = sized.inputs;
  for (const std::string& name : inputs) blind.set(name, {blind[name].type, blind[name].shape});
  blind = infer_shapes(sized.model, blind).facts;
  const Node* loop = nullptr;
  for_each_node(sized.model.graph, [&](const Node& node) {
    if (passes_of(node, sized.facts) && !passes_of(node, blind) && node.op == "Loop") loop = &node;
  });
  return loop;
}

void warn_of_made_up_values(const FeedPlan& plan, SizedModel& sized) {
  const bool branches = std::ranges::any_of(
      sized.model.graph.nodes, [](const Node& node) { return !subgraphs_of(node).empty(); });
  std::vector<std::string> made_up;
  for (const InputPlan& input : plan.inputs) {
    const Fill& fill = input.fill;
    if (!sized.inputs[input.name].value || fill.kind != Fill::Kind::repeated ||
        fill.origin == "--value" || input.offsets || !(branches || contains(fill.origin, "sizes")))
      continue;
    sized.is_open_ended = true;
    sized.warnings.add(warning::value_made_up, quote(input.name));
    // The others follow from the sizes, as a length does.
    if (fill.origin.empty() || fill.origin.starts_with("a guess")) made_up.push_back(input.name);
  }
  const Node* loop = branches && !made_up.empty() ? loop_counted_by(made_up, sized) : nullptr;
  if (loop == nullptr) return;
  sized.is_lower_bound = true;
  sized.warnings.add(warning::lower_bound, describe(*loop));
}

}  // namespace

OpenedGraph open_graph(const std::string& name) {
  const ModelFormat& format = format_of(name);
  if (format.read_graph != nullptr) return {ModelSource(name, format.read_graph(name)), ""};
  if (!format.is_file || !format.title.empty()) return {ModelSource(name), ""};
  ModelFile file = parse_onnx(map_file(name), name, WeightBytes::optional);
  std::string absence = file.absence;
  return {ModelSource(name, std::move(file)), std::move(absence)};
}

SizedSource size_source(const ModelSource& source, const InputOptions& options, int64_t batch) {
  const FeedPlan plan = plan_inputs(source.model(), options);
  if (batch == 0) batch = plan.default_batch;
  // Operators that were once experimental have no shape rules, and later opsets have none of them.
  constexpr int64_t first_settled_opset = 10;
  const Model& model = source.model();
  const bool has_crop = has(model.graph.nodes, "Crop", &Node::op);
  SizedSource result{has_crop
                         ? at_any_batch(raise_opset(model, first_settled_opset, {}), plan, batch)
                         : at_any_batch(model, plan, batch),
                     at_batch(plan, batch)};
  warn_of_made_up_values(result.plan, result.sized);
  for (const InputPlan& input : result.plan.inputs) {
    check_shape_limits(input.shape, "input " + quote(input.name));
    if (!input.shape_guessed) continue;
    result.sized.warnings.add(warning::predicted_size_guessed, quote(input.name),
                              format_shape(input.shape));
  }
  return result;
}

}  // namespace infermeter
