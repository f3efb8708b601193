#include "data/input_plan.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "model/graph.hpp"

namespace infermeter {
namespace {

InputPlan plan_input(const ValueInfo& value, const InputOptions& options) {
  if (!value.container.empty() || !is_numeric(value.type) || !value.dims) {
    throw UnsupportedError("input " + quote(value.name) + " is not a numeric tensor of known rank");
  }
  InputPlan input{.name = value.name, .type = value.type, .shape = declared_shape(value)};
  const auto given = options.shapes.find(value.name);
  for (size_t axis = 0; axis < input.shape.size(); ++axis) {
    const Dimension& dim = (*value.dims)[axis];
    if (given != options.shapes.end()) {
      if (given->second.size() != input.shape.size() ||
          (dim.size >= 0 && dim.size != given->second[axis])) {
        throw InputError(fmt::format("--shape gives {} to input {}, which is {}",
                                     format_shape(given->second), quote(value.name),
                                     format_dims(value)));
      }
      input.shape[axis] = given->second[axis];
    }
    if (input.shape[axis] >= 0) continue;
    const bool named = options.dims.contains(dim.name);
    input.shape_guessed = input.shape_guessed || (axis > 0 && !named);
    input.shape[axis] = named ? options.dims.at(dim.name) : (axis == 0 ? 1 : 224);
  }
  check_shape_limits(input.shape, "input " + quote(value.name));
  if (input.shape.size() > 1) input.batch_axis = 0;
  return input;
}

}  // namespace

FeedPlan plan_inputs(const Model& model, const InputOptions& options) {
  FeedPlan plan;
  for (const ValueInfo& value : model.graph.inputs) {
    const InputPlan& input = plan.inputs.emplace_back(plan_input(value, options));
    if (!input.batch_axis) continue;
    plan.batch = input.shape.front();
    plan.batch_is_open = value.dims->front().size < 0;
  }
  return plan;
}

FeedPlan at_batch(FeedPlan plan, int64_t batch) {
  for (InputPlan& input : plan.inputs) {
    if (input.batch_axis) input.shape[*input.batch_axis] = batch;
  }
  plan.batch = batch;
  return plan;
}

TensorMap generate_inputs(const FeedPlan& plan, uint64_t seed) {
  TensorMap tensors;
  for (const InputPlan& input : plan.inputs) {
    Random random(seed, input.name);
    tensors[input.name] = make_tensor(input.type, input.shape, [&](int64_t) {
      return is_floating(input.type) ? random.uniform(0, 1) : 1.0;
    });
  }
  return tensors;
}

std::string describe_values(const InputPlan& input) {
  return is_floating(input.type) ? "random, 0 to 1" : "all 1";
}

}  // namespace infermeter
