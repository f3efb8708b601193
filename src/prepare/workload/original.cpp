#include "prepare/workload/original.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/tensor_ops.hpp"
#include "result/like_work.hpp"

namespace infermeter {
namespace {

// From the names in `values` to those of their twins.
Renaming twin_names(const std::vector<ValueInfo>& values, const std::vector<ValueInfo>& others) {
  const auto twins = match_names(names_of(values), names_of(others));
  Renaming names;
  for (size_t index = 0; index < values.size(); ++index) {
    if (const auto& twin = twins[index]) names[values[index].name] = others[*twin].name;
  }
  return names;
}

}  // namespace

void check_is_original(const ModelSource& original, const ModelSource& made) {
  original.require_onnx<InputError>("--source");
  const Graph& theirs = original.model().graph;
  const Graph& ours = made.model().graph;
  if (theirs.inputs.size() == ours.inputs.size()) return;
  throw InputError(fmt::format(
      "--source takes {}, and {} takes {}; pass the model that it was made from",
      quote_list(names_of(theirs.inputs)), quote(made.name()), quote_list(names_of(ours.inputs))));
}

std::function<Checks::Reference()> open_original(Runtimes& runtimes, ModelSource& original,
                                                 const WorkloadBuilder& made, Workload& work) {
  const Graph& theirs = original.model().graph;
  const Renaming inputs = twin_names(made.source().model().graph.inputs, theirs.inputs);
  const Renaming outputs = twin_names(made.source().model().graph.outputs, theirs.outputs);

  // The original may have fixed its batch, and is then rewritten for these sizes.
  InputOptions options{.seed = made.options().seed};
  for (const InputPlan& input : work.plan.inputs) {
    const std::string& name = inputs.at(input.name);
    Shape& shape = options.shapes[name] = input.shape;
    if (input.batch_axis) shape[*input.batch_axis] = -1;
    options.batch_axes[name] = input.batch_axis;
    if (made.options().values.contains(input.name))
      options.values[name] = made.options().values.at(input.name);
  }
  const auto sized = std::make_shared<const Workload>(
      WorkloadBuilder(runtimes, original, std::move(options)).workload(work.batch));

  const auto is_same = [](const auto& names) { return names.first == names.second; };
  const auto has_own_type = [&](const InputPlan& input) {
    return std::ranges::find(sized->plan.inputs, input.name, &InputPlan::name)->type == input.type;
  };
  if (std::ranges::all_of(inputs, is_same) && std::ranges::all_of(outputs, is_same) &&
      std::ranges::all_of(work.plan.inputs, has_own_type))
    work.baseline = runtimes.reference_config(sized->model_path, original.model(), true);

  return [&runtimes, &original, sized, inputs, outputs]() -> Checks::Reference {
    const Checks::Reference run =
        open_reference(runtimes, runtimes.reference_config(sized->model_path, original.model()));
    return [=](const TensorMap& given) {
      TensorMap fed;
      for (const auto& [name, tensor] : given) {
        const ElementType type =
            std::ranges::find(sized->plan.inputs, inputs.at(name), &InputPlan::name)->type;
        fed[inputs.at(name)] = tensor.type == type ? tensor : with_type(tensor, type);
      }
      const TensorMap got = run(fed);
      TensorMap renamed;
      for (const auto& [name, twin] : outputs) {
        if (got.contains(twin)) renamed[name] = got.at(twin);
      }
      return renamed;
    };
  };
}

}  // namespace infermeter
