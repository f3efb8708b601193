#include "prepare/workload/workload.hpp"

#include "base/lists.hpp"
#include "inputs/generate.hpp"

namespace infermeter {

std::vector<InputRecord> record_inputs(const FeedPlan& plan) {
  return map_list(plan.inputs, [](const InputPlan& input) {
    return InputRecord{input.name,          std::string(name_of(input.type)),
                       input.shape,         input.batch_axis,
                       input.shape_guessed, describe_values(input)};
  });
}

Dimension declared_axis(const Model& model, const InputPlan& input, size_t axis) {
  const auto& dims = std::ranges::find(model.graph.inputs, input.name, &ValueInfo::name)->dims;
  return dims ? dims->at(axis) : Dimension{};
}

bool is_left_open(const Model& model, const InputPlan& input, size_t axis,
                  const InputOptions& options) {
  const Dimension dim = declared_axis(model, input, axis);
  const auto given = options.shapes.find(input.name);
  return dim.size < 0 && !options.dims.contains(dim.name) &&
         (given == options.shapes.end() || given->second.at(axis) < 0);
}

}  // namespace infermeter
