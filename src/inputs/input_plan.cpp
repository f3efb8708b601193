#include "inputs/input_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/error.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "inputs/generate.hpp"
#include "inputs/given.hpp"
#include "inputs/plan_steps.hpp"
#include "inputs/sized_fills.hpp"

namespace infermeter {
namespace {

constexpr int64_t largest_parameter = 64;

void check_feedable(const ValueInfo& input) {
  if (input.container.empty() && (is_numeric(input.type) || input.type == ElementType::string))
    return;
  throw UnsupportedError(
      fmt::format("input {} is {}, and only tensors of numbers, booleans or strings can be fed",
                  quote(input.name),
                  input.container.empty() ? "of type " + std::string(name_of(input.type))
                                          : "a " + input.container));
}

// An input of unknown rank takes the rank that the user gave, or that its first reader needs.
std::vector<ValueInfo> ranked_inputs(const Model& model, const InputOptions& options) {
  std::vector<ValueInfo> inputs = model.graph.inputs;
  for (size_t index = 0; index < inputs.size(); ++index) {
    ValueInfo& input = inputs[index];
    check_feedable(input);
    if (input.dims) continue;
    size_t rank = 2;
    for (const Node& node : model.graph.nodes) {
      if (node.op != "Conv" || !node.has_input(1) || node.inputs[0] != input.name) continue;
      const auto kernel = model.graph.weights.find(node.inputs[1]);
      rank = kernel == model.graph.weights.end() ? 4 : kernel->second.shape.size();
    }
    for (const GivenTensor& given : options.given) {
      if (find_target(model.graph.inputs, given) == index) rank = given.tensor.shape.size();
    }
    for (const SpecRow& row : options.spec) {
      if (find_input(model.graph.inputs, row.name) == index) rank = row.shape.size();
    }
    if (options.shapes.contains(input.name)) rank = options.shapes.at(input.name).size();
    input.dims = std::vector<Dimension>(rank);
  }
  return inputs;
}

void apply_shape_flags(const std::vector<ValueInfo>& inputs, const InputOptions& options,
                       Dimensions& sizes) {
  for (const auto& [name, size] : options.dims) sizes.set_named(name, size);
  for (size_t index = 0; index < inputs.size(); ++index) {
    const auto shape = options.shapes.find(inputs[index].name);
    if (shape != options.shapes.end())
      sizes.set_shape(index, shape->second, "--shape", BatchClaim::firm);
  }
  for (const SpecRow& row : options.spec) {
    const auto index = find_input(inputs, row.name);
    if (!index) {
      throw InputError(fmt::format("{} names {}, which is no input; the inputs are {}", row.where,
                                   quote(row.name), quote_list(names_of(inputs))));
    }
    if (row.type != inputs[*index].type) {
      throw InputError(fmt::format("{} gives {} the type {}, but the model takes {}", row.where,
                                   quote(row.name), name_of(row.type),
                                   name_of(inputs[*index].type)));
    }
    sizes.set_shape(*index, row.shape, row.where, BatchClaim::weak);
  }
}

// Where an offset table has an entry for each sample, a size that the user gave it is a batch.
// Their own values for it serve that batch alone.
void take_batch_from_offsets(const Dimensions& sizes, const InputOptions& options, FeedPlan& plan) {
  for (size_t index = 0; index < plan.inputs.size(); ++index) {
    InputPlan& input = plan.inputs[index];
    const int64_t entries = input.growth ? sizes.known_shape(index).front() : 0;
    if (!input.growth || entries <= input.growth->extra) continue;
    plan.default_batch = entries - input.growth->extra;
    if (input.fill.kind != Fill::Kind::samples && !options.values.contains(input.name)) continue;
    plan.batch = plan.default_batch;
    plan.batch_is_open = false;
    input.growth.reset();
  }
}

template <class Map>
void check_names(const Map& given, const std::string& flag, const std::string& kind,
                 const std::set<std::string>& known) {
  for (const std::string& name : std::views::keys(given)) {
    if (known.contains(name)) continue;
    throw InputError(fmt::format("{} names {}, which is no {}; the {}s are {}", flag, quote(name),
                                 kind, kind, quote_list({known.begin(), known.end()}, 20)));
  }
}

}  // namespace

Facts FeedPlan::facts() const {
  Facts known;
  for (const InputPlan& input : inputs) {
    Fact fact{input.type, input.shape};
    // Such an input can be a parameter, like a target shape or a sample rate, that decides shapes.
    const bool is_shared = !input.batch_axis || (input.fill.is_length && batch_is_open);
    if (input.fill.kind != Fill::Kind::random && is_shared &&
        element_count(input.shape) <= largest_parameter) {
      fact.value = generate_input(input, 0);
    }
    known.set(input.name, std::move(fact));
  }
  return known;
}

bool FeedPlan::is_packed() const {
  return std::ranges::any_of(inputs,
                             [](const InputPlan& input) { return input.offsets.has_value(); });
}

FeedPlan plan_inputs(const Model& model, const InputOptions& options, const Trial& trial) {
  const std::vector<ValueInfo> inputs = ranked_inputs(model, options);
  const ValueUses uses(model);
  const InputStructure structure = find_structure(model, uses, inputs, options);
  FeedPlan plan = find_batch_axes(model, uses, inputs, structure, options);
  Dimensions sizes(inputs, plan, structure.roles);
  apply_shape_flags(inputs, options, sizes);
  bind_given(inputs, options.given, sizes, plan);
  plan.default_batch = sizes.default_batch();
  take_batch_from_offsets(sizes, options, plan);

  const auto plan_for = [&](const Guess& guess) {
    FeedPlan sized = plan;
    sizes.fill_in(guess, sized);
    plan_values(model, uses, options, sized);
    return sized;
  };
  const Guess guess = search_sizes(model, sizes, plan_for, trial);
  FeedPlan result = plan_for(guess);
  for (const InputPlan& input : result.inputs)
    check_shape_limits(input.shape, "input " + quote(input.name));
  return result;
}

FeedPlan at_batch(FeedPlan plan, int64_t batch) {
  for (InputPlan& input : plan.inputs) {
    if (input.batch_axis) input.shape[*input.batch_axis] = batch;
    if (const auto& growth = input.growth)
      input.shape[growth->axis] = element_count(Shape{growth->each, batch}) + growth->extra;
  }
  for (InputPlan& input : plan.inputs) {
    if (input.offsets && input.growth && !input.fill.origin.starts_with("--"))
      input.fill = offsets_fill(input, plan);
  }
  plan.batch = batch;
  return plan;
}

void check_option_names(const std::vector<const Model*>& models, const InputOptions& options) {
  std::set<std::string> inputs;
  std::set<std::string> dims;
  for (const Model* model : models) {
    for (const auto& optional : model->graph.overridable_weights) inputs.insert(optional.first);
    for (const ValueInfo& input : model->graph.inputs) {
      inputs.insert(input.name);
      for (const Dimension& dim : input.dims.value_or(std::vector<Dimension>{})) {
        if (dim.size < 0 && !dim.name.empty()) dims.insert(dim.name);
      }
    }
  }
  check_names(options.shapes, "--shape", "input", inputs);
  check_names(options.values, "--value", "input", inputs);
  check_names(options.ranges, "--range", "input", inputs);
  check_names(options.batch_axes, "--batch-axis", "input", inputs);
  check_names(options.dims, "--dim", "named dimension", dims);
}

}  // namespace infermeter
