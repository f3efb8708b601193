#include "prepare/workload/workload.hpp"

#include "base/lists.hpp"
#include "base/tensor_pack.hpp"
#include "inputs/generate.hpp"

namespace infermeter {

CallGroup timed_calls(const Workload& work) {
  CallGroup group = given_calls(work.plan, {}, 0);
  FeedPlan sampled = work.plan;
  std::erase_if(sampled.inputs, [](const InputPlan& input) {
    return input.fill.kind != Fill::Kind::samples || input.fill.is_excerpt;
  });
  group.feed.inputs = [sampled, timed = read_pack(work.inputs.path())](int64_t call) {
    TensorMap tensors = call == 0 ? timed : inputs_of_call(sampled, call, 0);
    tensors.insert(timed.begin(), timed.end());
    return tensors;
  };
  return group;
}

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
