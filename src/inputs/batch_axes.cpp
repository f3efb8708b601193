#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "inputs/plan_steps.hpp"
#include "inputs/value_uses.hpp"

namespace infermeter {
namespace {

using Dims = std::vector<Dimension>;

std::vector<size_t> axes_where(const Dims& dims,
                               const std::function<bool(const Dimension&)>& test) {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (test(dims[axis])) axes.push_back(axis);
  }
  return axes;
}

std::optional<size_t> flagged_axis(const ValueInfo& input, std::optional<int64_t> flag) {
  if (!flag) return std::nullopt;
  const auto rank = std::ssize(*input.dims);
  if (*flag < -rank || *flag >= rank) {
    throw InputError(fmt::format("--batch-axis gives axis {} to {}, which is {}", *flag,
                                 quote(input.name), printable(format_dims(input))));
  }
  return *flag < 0 ? *flag + rank : *flag;
}

// Three axes with no batch, as in 3x224x224.
bool is_lone_image(const ValueInfo& input) {
  const Dims& dims = *input.dims;
  if (dims.size() != 3) return false;
  const auto is_side = [&](size_t axis) { return dims[axis].size < 0 || dims[axis].size >= 16; };
  if (dims[0].size == 3) return is_side(1) && is_side(2);
  if (dims[0].size >= 16 && is_side(1))
    return dims[2].size == 3 || (dims[2].size == 1 && dims[0].size == dims[1].size);
  const std::string name = lower(input.name);
  const bool pictorial = input.type == ElementType::uint8 || contains(name, "image") ||
                         contains(name, "img") || role_by_name(dims[1].name) == Role::image;
  return pictorial && is_side(0) && is_side(1) && dims[2].size > 0 && dims[2].size <= 4;
}

// The dimension that is the batch of an input that names none.
std::optional<Dimension> leading_batch(const Model& model, const ValueInfo& input,
                                       const InputOptions& options) {
  const Dims& dims = *input.dims;
  const Dimension& first = dims.front();
  if (dims.size() == 3 && ValueUses(model).is_time_major(input.name)) return dims[1];
  if (first.size == 1 || first.size == options.file_batch) return first;
  if (first.size == 0 || is_lone_image(input)) return std::nullopt;
  const Role named = role_by_name(first.name);
  if (dims.size() == 1) {
    const bool is_batch =
        first.size < 0 && named == Role::unknown && role_of(input, 0) != Role::audio;
    return is_batch ? std::optional(first) : std::nullopt;
  }
  if (named != Role::sequence && named != Role::past && named != Role::total &&
      named != Role::channels && named != Role::width)
    return first;
  const bool second_could_be =
      dims.size() == 3 && (dims[1].size == 1 || (dims[1].size < 0 && is_invented(dims[1].name)));
  return second_could_be ? std::optional(dims[1]) : std::nullopt;
}

std::optional<Dimension> find_batch(const Model& model, const std::vector<ValueInfo>& inputs,
                                    const AxisRoles& roles, const InputOptions& options) {
  std::vector<const ValueInfo*> candidates;
  for (const ValueInfo& input : inputs) {
    const auto flag = options.batch_axes.find(input.name);
    if (flag == options.batch_axes.end()) {
      if (!input.dims->empty() && !roles.contains({&input - inputs.data(), 0}))
        candidates.push_back(&input);
    } else if (const auto axis = flagged_axis(input, flag->second)) {
      return (*input.dims)[*axis];
    }
  }
  for (const ValueInfo* input : candidates) {
    for (size_t axis = 0; axis < input->dims->size(); ++axis) {
      const Dimension& dim = (*input->dims)[axis];
      // A bare N further in is more often a count of points or boxes.
      const bool clear =
          axis == 0 || contains(lower(dim.name), "batch") || input->dims->front().size != 1;
      if (dim.size < 0 && role_by_name(dim.name) == Role::batch && clear) return dim;
    }
  }
  std::ranges::stable_partition(candidates,
                                [](const ValueInfo* input) { return input->dims->size() > 1; });
  if (candidates.empty()) return std::nullopt;
  auto batch = leading_batch(model, *candidates.front(), options);
  // A state such as 2x1x128 can come before the input that shows the batch.
  const auto is_one = [](const Dimension& dim) { return dim.size == 1; };
  const auto starts_with_one = [&](const ValueInfo* input) {
    return input->dims->size() > 1 && is_one(input->dims->front());
  };
  if (batch && batch->size > 1 && batch->size != options.file_batch &&
      std::ranges::any_of(*candidates.front()->dims, is_one) &&
      std::ranges::any_of(candidates, starts_with_one)) {
    batch->size = 1;
  }
  return batch;
}

std::vector<size_t> open_batch_axes(const Dims& dims, const Dimension& batch) {
  const auto linked = axes_where(dims, [&](const Dimension& dim) {
    return dim.size < 0 && ((dim.name == batch.name && !is_placeholder(dim.name)) ||
                            contains(lower(dim.name), "batch"));
  });
  if (!linked.empty()) return {linked.front()};
  const auto open = axes_where(dims, [](const Dimension& dim) { return dim.size < 0; });
  if (open.empty()) return {};
  const Role named = role_by_name(dims[open.front()].name);
  if (named == Role::batch && open.front() == 0) return {0};
  if (named != Role::unknown || (dims.size() == 1 && !is_invented(dims[0].name))) return {};
  const bool is_state = dims.size() == 3 && open == std::vector<size_t>{1};
  return open.front() == 0 || is_state ? std::vector{open.front()} : std::vector<size_t>{};
}

std::vector<size_t> fixed_batch_axes(const Dims& dims, int64_t batch) {
  auto axes = axes_where(dims, [&](const Dimension& dim) { return dim.size == batch; });
  // A size of 1 can take the batch anywhere. A larger one further in is most likely something else.
  if (batch > 1)
    std::erase_if(axes, [&](size_t axis) { return axis > 0 && axis + 1 == dims.size(); });
  if (batch > 1) std::erase_if(axes, [](size_t axis) { return axis > 2; });
  return axes;
}

// A list that sets a shape is shared by the samples, unless it is known to have an entry for each.
bool is_shared_list(const ValueInfo& input, const Dimension& batch, const ValueUses& uses) {
  if (input.dims->size() != 1) return false;
  const Dimension& dim = input.dims->front();
  if (dim.size >= 0) return uses.is_parameter(input.name);
  const bool is_linked = says_batch(dim) || (dim.name == batch.name && !is_placeholder(dim.name));
  return !is_linked && !is_length_name(input.name) && uses.is_parameter_itself(input.name);
}

std::vector<size_t> batch_axes_of(const ValueInfo& input, const Dimension& batch,
                                  const ValueUses& uses) {
  const Dims& dims = *input.dims;
  if (is_shared_list(input, batch, uses)) return {};
  const bool is_open = batch.size < 0;
  const int64_t size = is_open ? -1 : std::max<int64_t>(batch.size, 1);
  if (dims.size() == 3 && uses.is_time_major(input.name) &&
      std::max<int64_t>(dims[1].size, -1) == size)
    return {1};
  if (dims.size() == 1 && is_open && dims[0].size < 0 && is_length_name(input.name)) return {0};
  return is_open ? open_batch_axes(dims, batch) : fixed_batch_axes(dims, size);
}

// Whether an offset table has an entry for each sample.
bool follows_batch(const Dimension& entries, const std::optional<Dimension>& batch) {
  if (entries.size >= 0 || (batch && batch->size >= 0)) return false;
  if (says_batch(entries)) return true;
  const std::string first = std::string(trim(split(entries.name, "+").front()));
  return batch && (is_invented(entries.name) || first == batch->name);
}

}  // namespace

FeedPlan find_batch_axes(const Model& model, const ValueUses& uses,
                         const std::vector<ValueInfo>& inputs, const InputStructure& structure,
                         const InputOptions& options) {
  const auto batch = find_batch(model, inputs, structure.roles, options);
  FeedPlan plan{.batch = batch ? std::max<int64_t>(batch->size, 1) : 1,
                .batch_is_open = batch && batch->size < 0};

  for (const ValueInfo& value : inputs) {
    InputPlan& input = plan.inputs.emplace_back(value.name, value.type, declared_shape(value));
    if (const auto flag = options.batch_axes.find(value.name); flag != options.batch_axes.end()) {
      input.batch_axis = flagged_axis(value, flag->second);
      input.batch_axis_is_sure = true;
      const int64_t size = input.batch_axis ? input.shape[*input.batch_axis] : -1;
      if (size >= 0 && (size != plan.batch || plan.batch_is_open)) {
        throw InputError(fmt::format("--batch-axis picks a size of {} in {}, but the batch is {}",
                                     size, quote(value.name),
                                     plan.batch_is_open ? "open" : std::to_string(plan.batch)));
      }
      continue;
    }
    const size_t index = plan.inputs.size() - 1;
    if (structure.tables.contains(index)) {
      const Dimension& entries = value.dims->front();
      const bool is_closed =
          (input.offsets = structure.tables.at(index))->form == OffsetTable::Form::bounds;
      if (follows_batch(entries, batch)) input.growth = {.extra = is_closed ? 1 : 0};
      plan.batch_is_open = plan.batch_is_open || input.growth;
    }
    auto axes = batch ? batch_axes_of(value, *batch, uses) : std::vector<size_t>{};
    std::erase_if(axes, [&](size_t axis) { return structure.roles.contains({index, axis}); });
    if (axes.empty()) continue;
    input.batch_axis = axes.front();
    input.other_batch_axes.assign(axes.begin() + 1, axes.end());
    input.batch_axis_is_sure = plan.batch_is_open;
  }
  return plan;
}

}  // namespace infermeter
