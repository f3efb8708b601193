#include "commands/inspect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "base/error.hpp"
#include "base/text.hpp"
#include "graph/core/cost.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/onnx/shapes.hpp"
#include "prepare/workload/workload.hpp"

namespace infermeter {
namespace {

// `runs` is how often the nodes run, and nothing where that depends on the data.
void count_nodes(const Graph& graph, const Facts& facts, std::optional<double> runs,
                 Inspection& result) {
  for (const Node& node : graph.nodes) {
    const auto subgraphs = subgraphs_of(node);
    const auto flops =
        runs == 0.0 || !subgraphs.empty() ? 0 : (runs ? count_flops(node, facts) : std::nullopt);
    const std::string name = node.domain.empty() ? node.op : node.domain + "." + node.op;
    for (OperatorTotal* total : {&result.operators[name], &result.total}) {
      total->nodes += 1;
      total->flops += flops.value_or(0) * runs.value_or(0);
      total->uncounted += flops ? 0 : 1;
    }
    const Subgraph taken = taken_branch(node, facts);
    for (const Subgraph& inner : subgraphs) {
      const auto passes = taken || runs == 0.0 ? (inner == taken ? 1 : 0) : passes_of(node, facts);
      const bool is_counted = passes == 0 || (passes && runs);
      count_nodes(*inner, facts,
                  is_counted ? std::optional(runs.value_or(0) * static_cast<double>(*passes))
                             : std::nullopt,
                  result);
    }
  }
}

// The number of weights in each tensor of bytes that holds several to a byte.
std::map<std::string, int64_t> packed_counts(const Graph& graph) {
  std::map<std::string, int64_t> counts;
  if (!has_node(graph, [](const Node& node) { return !node.domain.empty(); })) return counts;
  const GraphIndex index(graph);
  for_each_node(graph, [&](const Node& node) {
    if ((node.op == "MatMulNBits" || node.op == "MatMulBnb4") && node.has_input(1))
      counts[node.inputs[1]] =
          element_count(Shape{node.get<int64_t>("K", 0), node.get<int64_t>("N", 0)});
    const Tensor* table = node.op == "GatherBlockQuantized" && node.has_input(0)
                              ? index.weight(node.inputs[0])
                              : nullptr;
    if (table != nullptr && table->type == ElementType::uint8)
      counts[node.inputs[0]] =
          table->size() * 8 / std::max<int64_t>(node.get<int64_t>("bits", 4), 1);
  });
  return counts;
}

void count_parameters(const Model& model, Inspection& result) {
  const std::map<std::string, int64_t> packed = packed_counts(model.graph);
  for_each_tensor(model.graph, [&](const std::string& name, const Tensor& tensor) {
    // Wide integers are shapes and indices, and lone numbers are constants of a formula.
    if (tensor.type == ElementType::int64 || tensor.type == ElementType::string ||
        tensor.shape.empty())
      return;
    result.parameters += entry_or(packed, name, tensor.size());
    result.parameter_bytes += static_cast<int64_t>(tensor.bytes.size());
  });
}

Facts plan_facts(const Model& model, const InputOptions& options, Inspection& result) {
  try {
    FeedPlan plan = plan_inputs(model, options);
    if (plan.batch_is_open) plan = at_batch(plan, plan.default_batch);
    result.batch = plan.batch;
    result.batch_is_open = plan.batch_is_open;
    result.inputs = record_inputs(plan);
    return plan.facts();
  } catch (const UnsupportedError& error) {
    result.hazards.push_back({"unsupported_input", error.what()});
    return {};
  }
}

}  // namespace

Inspection inspect_model(const ModelSource& source, const InputOptions& options) {
  const Model& model = source.model();
  check_option_names({&model}, options);
  // Neither half needs the other, and on a large graph they take about as long.
  auto of_weights = std::async(std::launch::async, [&] {
    Inspection part{.precision = precision_of(model),
                    .arithmetic = arithmetic_of(model),
                    .hazards = find_hazards(model)};
    count_parameters(source.original(), part);
    return part;
  });
  Inspection of_inputs;
  const Inference inference = infer_shapes(model, plan_facts(model, options, of_inputs));
  Inspection result = of_weights.get();
  result.batch = of_inputs.batch;
  result.batch_is_open = of_inputs.batch_is_open;
  result.inputs = std::move(of_inputs.inputs);
  append(result.hazards, std::move(of_inputs.hazards));
  count_nodes(source.original().graph, inference.facts, 1, result);
  for (const ValueInfo& output : model.graph.outputs) {
    if (const auto& shape = inference.facts[output.name].shape)
      result.output_shapes[output.name] = *shape;
  }

  const auto has_batch = [](const InputRecord& input) { return input.batch_axis.has_value(); };
  if (!result.batch_is_open && std::ranges::any_of(result.inputs, has_batch)) {
    result.hazards.push_back(
        {"fixed_batch", fmt::format("its batch is fixed at {}, so another --batch needs a rewrite",
                                    result.batch)});
  }
  if (std::ranges::any_of(result.inputs, &InputRecord::shape_guessed)) {
    result.hazards.push_back(
        {"open_sizes", "some sizes are open and were guessed; set them with --shape or --dim"});
  }
  if (source.model().opset() != source.original().opset()) {
    result.hazards.push_back(
        {"old_opset",
         fmt::format("its opset, {}, is too old for ONNX Runtime, so it is upgraded before it runs",
                     source.original().opset())});
  }
  if (inference.failed_node) {
    result.hazards.push_back(
        {"shape_conflict", "shape inference fails at the " + shorten(inference.failure, 400)});
  }
  return result;
}

}  // namespace infermeter
