#include "prepare/workload/like_inputs.hpp"

#include "base/lists.hpp"
#include "base/tensor_pack.hpp"
#include "graph/core/graph.hpp"
#include "inputs/cast.hpp"
#include "result/like_work.hpp"

namespace infermeter {
namespace {

std::vector<std::optional<size_t>> twin_inputs(const Model& own, const Model& other) {
  if (own.graph.inputs.size() != other.graph.inputs.size()) return {};
  return match_names(names_of(own.graph.inputs), names_of(other.graph.inputs));
}

template <class Map>
void share_option(Map& by_name, const std::string& own, const std::string& other) {
  if (by_name.contains(other)) by_name.emplace(own, by_name.at(other));
}

// These lists must name nothing but the model's own inputs.
template <class Entry>
void share_entries(std::vector<Entry>& entries, const std::string& own, const std::string& other) {
  if (has(entries, own, &Entry::name))
    std::erase_if(entries, [&](const Entry& entry) { return entry.name == other; });
  for (Entry& entry : entries) {
    if (entry.name == other) entry.name = own;
  }
}

bool is_guessed_size(const WorkloadBuilder& builder, size_t input, size_t axis) {
  const InputPlan& plan = builder.first_plan().inputs[input];
  return plan.shape_guessed && axis != plan.batch_axis &&
         is_left_open(builder.source().model(), plan, axis, builder.options());
}

// The shapes for `own` that take its guessed sizes from `other`; negative where they say nothing.
std::map<std::string, Shape> sizes_to_follow(const WorkloadBuilder& own,
                                             const WorkloadBuilder& other, bool even_guesses) {
  std::map<std::string, Shape> shapes;
  const auto twins = twin_inputs(own.source().model(), other.source().model());
  for (size_t input = 0; input < twins.size(); ++input) {
    const InputPlan& plan = own.first_plan().inputs[input];
    const InputPlan& twin = other.first_plan().inputs[twins[input].value()];
    const auto given = own.options().shapes.find(plan.name);
    const bool is_given = given != own.options().shapes.end();
    const bool is_ranked = is_given || own.source().model().graph.inputs[input].dims;
    const bool same_rank = plan.shape.size() == twin.shape.size();
    if (!plan.shape_guessed || plan.shape == twin.shape || (is_ranked && !same_rank)) continue;
    const Shape before = is_given ? given->second : Shape(twin.shape.size(), -1);
    Shape shape = before;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const bool is_open = same_rank ? is_guessed_size(own, input, axis) : axis != twin.batch_axis;
      if (is_open && (even_guesses || !is_guessed_size(other, *twins[input], axis)))
        shape[axis] = twin.shape[axis];
    }
    if (shape != before) shapes[plan.name] = shape;
  }
  return shapes;
}

// The same range or list may still give other values, so only another choice counts.
bool has_own_values(const InputPlan& input, const InputOptions& options, bool is_described_alike) {
  if (input.fill.kind == Fill::Kind::samples) return !input.fill.is_excerpt || !is_described_alike;
  return !is_described_alike &&
         (options.values.contains(input.name) || options.ranges.contains(input.name));
}

}  // namespace

void share_input_options(const Model& own, const Model& other, InputOptions& options) {
  const auto twins = twin_inputs(own, other);
  for (size_t input = 0; input < twins.size(); ++input) {
    const std::string& name = own.graph.inputs[input].name;
    const std::string& twin = other.graph.inputs[twins[input].value()].name;
    if (name == twin) continue;
    share_option(options.shapes, name, twin);
    share_option(options.batch_axes, name, twin);
    if (!options.values.contains(name) && !options.ranges.contains(name)) {
      share_option(options.values, name, twin);
      share_option(options.ranges, name, twin);
    }
    share_entries(options.spec, name, twin);
    share_entries(options.given, name, twin);
  }
}

void share_sizes(WorkloadBuilder& a, WorkloadBuilder& b) {
  b.take_shapes(sizes_to_follow(b, a, false));
  a.take_shapes(sizes_to_follow(a, b, false));
  a.plan();
  b.plan();
  // Trying a guess may have changed it.
  a.take_shapes(sizes_to_follow(a, b, false));
  b.take_shapes(sizes_to_follow(b, a, true));
}

void share_values(const Workload& a, WorkloadBuilder& builder_of_b, Workload& b) {
  if (a.fed.size() != b.fed.size()) return;
  const TensorMap given = read_pack(a.inputs.path());
  TensorMap inputs = read_pack(b.inputs.path());
  const auto twins =
      match_names(map_list(b.fed, &InputRecord::name), map_list(a.fed, &InputRecord::name));
  std::vector<InputRecord> fed = b.fed;
  bool has_changed = false;
  for (size_t input = 0; input < fed.size(); ++input) {
    InputRecord& own = fed[input];
    const InputRecord& twin = a.fed[twins[input].value()];
    if (own.shape != twin.shape) return;
    if (own.type == twin.type && own.digest == twin.digest) continue;
    if (has_own_values(b.plan.inputs[input], builder_of_b.options(), own.values == twin.values))
      continue;
    try {
      Tensor& tensor = inputs.at(own.name);
      tensor = cast_tensor(given.at(twin.name), tensor.type, own.name);
    } catch (const InputError&) {
      return;
    }
    own.values = twin.values;
    has_changed = true;
  }
  if (has_changed) builder_of_b.replace_inputs(b, inputs, std::move(fed));
}

}  // namespace infermeter
