#include "predict/sizing.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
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

void warn_of_made_up_values(const FeedPlan& plan, SizedModel& sized) {
  const bool branches = std::ranges::any_of(
      sized.model.graph.nodes, [](const Node& node) { return !subgraphs_of(node).empty(); });
  for (const InputPlan& input : plan.inputs) {
    const Fill& fill = input.fill;
    if (!sized.inputs[input.name].value || fill.kind != Fill::Kind::repeated ||
        fill.origin == "--value" || !(branches || contains(fill.origin, "sizes")))
      continue;
    sized.is_open_ended = true;
    sized.warnings.add(warning::value_made_up, quote(input.name));
  }
}

}  // namespace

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
