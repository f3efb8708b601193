#include "inputs/sized_fills.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "base/random.hpp"
#include "graph/core/fold.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/onnx/shapes.hpp"
#include "inputs/dimension_roles.hpp"

namespace infermeter {
namespace {

const auto ordering = operator_set("Greater GreaterOrEqual Less LessOrEqual");

// The number of steps, where a length is compared with the number of each step to make a mask.
std::optional<int64_t> compared_steps(const ValueUses::Use& use, const Facts& facts) {
  if (!ordering.contains(use.node->op)) return std::nullopt;
  const auto& steps = facts.input(*use.node, use.operand == 0 ? 1 : 0).value;
  if (!steps || steps->size() < 2 || !is_numeric(steps->type)) return std::nullopt;
  const int64_t last = int_at(*steps, steps->size() - 1) - int_at(*steps, 0);
  const bool counts_up =
      int_at(*steps, 0) <= 1 && int_at(*steps, 0) >= 0 && last > 0 && has(steps->shape, last + 1);
  return counts_up ? std::optional(last + 1) : std::nullopt;
}

bool takes_length(const ValueUses::Use& use, const Facts& facts) {
  const std::string& op = use.node->op;
  return (use.operand == 1 && (op == "Range" || op == "ReverseSequence")) ||
         (use.operand == 2 && op == "Slice") || compared_steps(use, facts);
}

// The input most like the length by name, and else the last before it.
const InputPlan* sequence_of(const InputPlan& length, const FeedPlan& plan) {
  const InputPlan* best = nullptr;
  std::tuple<int64_t, bool, bool> best_merit;
  for (const InputPlan& other : plan.inputs) {
    const size_t axes = other.shape.size() - (other.batch_axis ? 1 : 0);
    if (&other == &length || axes == 0 || is_length_name(other.name) || other.offsets) continue;
    const std::tuple merit{shared_words(length.name, other.name), other.shape.size() > 1,
                           &other < &length};
    if (best != nullptr && (merit < best_merit || (merit == best_merit && &other > &length)))
      continue;
    best = &other;
    best_merit = merit;
  }
  return best;
}

// The sizes that could be a sequence's length, the likeliest first.
std::vector<int64_t> possible_lengths(const InputPlan& sequence, const SizedGraph& graph) {
  const ValueInfo& declared = graph.model.graph.inputs.at(&sequence - graph.plan.inputs.data());
  const size_t last = sequence.shape.size() - 1;
  const auto is_features = [&](size_t axis) {
    return std::ranges::any_of(graph.uses.direct_uses(sequence.name), [&](const auto& use) {
      const bool convolves = product_kind(use.node->op) == ProductKind::convolution;
      return use.operand == 0 && is_product(use.node->op) && axis == (convolves ? 1 : last);
    });
  };
  std::vector<std::tuple<bool, bool, bool, int64_t>> merits;
  for (size_t axis = 0; axis <= last; ++axis) {
    if (axis == sequence.batch_axis) continue;
    const Dimension dim = declared.dims ? declared.dims->at(axis) : Dimension{};
    const bool is_named =
        dim.size < 0 && has(std::array{Role::sequence, Role::audio, Role::past, Role::items},
                            role_by_name(dim.name));
    merits.emplace_back(is_named, dim.size < 0, !is_features(axis), sequence.shape[axis]);
  }
  std::ranges::sort(merits, std::greater());
  std::vector<int64_t> lengths;
  for (const auto& merit : merits) {
    const auto& [is_named, is_open, is_plain, size] = merit;
    const bool is_rival =
        is_named == std::get<0>(merits.front()) && is_open == std::get<1>(merits.front());
    if (lengths.empty() || (is_rival && size > 1)) add_new(lengths, size);
  }
  return lengths;
}

// Where names and places leave a doubt, the graph may take only one of the lengths.
int64_t accepted_length(const InputPlan& input, const std::vector<int64_t>& lengths,
                        const SizedGraph& graph) {
  if (lengths.size() == 1 || !graph.uses.decides_shapes(input.name)) return lengths.front();
  Facts given = graph.plan.facts();
  for (const int64_t length : lengths) {
    given.set(input.name, fact_of(filled(input.type, input.shape, static_cast<double>(length))));
    if (!infer_shapes(graph.model, given).failed_node) return length;
  }
  return lengths.front();
}

Fill length_of(const InputPlan& input, double length, const std::string& what) {
  Fill fill = constant_fill(input.type, length, "the length of " + what);
  fill.is_length = true;
  return fill;
}

// Which entry of a Slice's `ends` the length becomes.
std::optional<int64_t> entry_in_ends(const InputPlan& length, const Node& slice,
                                     const SizedGraph& graph) {
  if (graph.facts.input(slice, 2).shape == Shape{1}) return 0;
  constexpr int64_t mark = 113;
  Facts given = graph.plan.facts();
  given.set(length.name, fact_of(filled(length.type, length.shape, mark)));
  const Facts marked = infer_shapes(graph.model, given).facts;
  const auto& ends = marked.input(slice, 2).value;
  for (int64_t entry = 0; ends && entry < ends->size(); ++entry) {
    if (int_at(*ends, entry) == mark) return entry;
  }
  return std::nullopt;
}

// The whole of the input's axis that the length cuts. A table of positions, which is a weight and
// longer than any sequence, does not count.
std::optional<Fill> cut_length(const InputPlan& length, const std::vector<ValueUses::Use>& reached,
                               const SizedGraph& graph) {
  for (const ValueUses::Use& use : reached) {
    if (use.node->op != "Slice" || use.operand != 2 || use.scale != 1) continue;
    const auto is_cut = [&](const auto& each) {
      return each.node == use.node && each.operand == 0;
    };
    std::vector<const InputPlan*> sources;
    for (const InputPlan& other : graph.plan.inputs) {
      if (&other != &length && graph.uses.reaches(other.name, is_cut)) sources.push_back(&other);
    }
    if (sources.empty()) continue;
    const auto entry = entry_in_ends(length, *use.node, graph);
    const auto cut = entry ? cut_axis(*use.node, *entry, graph.facts) : std::nullopt;
    for (const InputPlan* source : sources) {
      if (cut && cut->size > 1 && has(source->shape, cut->size))
        return length_of(length, static_cast<double>(cut->size), quote(source->name));
    }
    break;
  }
  return std::nullopt;
}

int64_t parts_of(const InputPlan& table) {
  return std::max<int64_t>(
      table.shape.front() - (table.offsets->form == OffsetTable::Form::bounds ? 1 : 0), 1);
}

// The height and the width, in the units of the boxes, of the map that a node cuts them from.
std::optional<std::pair<double, double>> map_size(const ValueUses::Use& use, const Facts& facts) {
  const Node& node = *use.node;
  const Fact& map = facts.input(node, 0);
  if ((node.op != "RoiAlign" && node.op != "MaxRoiPool") || use.operand != 1 ||
      !map.has_known_shape() || map.shape->size() != 4) {
    return std::nullopt;
  }
  const double scale = use.scale * node.get("spatial_scale", 1.0F);
  if (!(scale > 0)) return std::nullopt;
  return std::pair(static_cast<double>((*map.shape)[2]) / scale,
                   static_cast<double>((*map.shape)[3]) / scale);
}

}  // namespace

std::optional<CutAxis> cut_axis(const Node& slice, int64_t entry, const Facts& facts) {
  const auto& shape = facts.input(slice, 0).shape;
  const auto& axes = facts.input(slice, 3).value;
  const bool has_axes = slice.inputs.size() > 3 && !slice.inputs[3].empty();
  if (!shape || (has_axes && (!axes || entry >= axes->size()))) return std::nullopt;
  int64_t axis = has_axes ? int_at(*axes, entry) : entry;
  if (axis < 0) axis += std::ssize(*shape);
  if (axis < 0 || axis >= std::ssize(*shape)) return std::nullopt;
  return CutAxis{static_cast<size_t>(axis), (*shape)[axis]};
}

Fill constant_fill(ElementType type, double value, std::string origin) {
  return {.kind = Fill::Kind::repeated,
          .tensor = filled(type, {1}, value),
          .origin = std::move(origin)};
}

Fill offsets_fill(const InputPlan& input, const FeedPlan& plan) {
  using enum OffsetTable::Form;
  const OffsetTable& table = input.offsets.value();
  const InputPlan& data = plan.inputs.at(table.data);
  const auto total = static_cast<double>(data.shape.at(table.axis));
  const auto start = [&](int64_t part) {
    return std::floor(total * static_cast<double>(part) / static_cast<double>(parts_of(input)));
  };
  const auto entry = [&](int64_t part) {
    return table.form == lengths ? start(part + 1) - start(part)
                                 : start(table.form == ends ? part + 1 : part);
  };
  check_shape_limits(input.shape, "input " + quote(input.name));
  return {.kind = Fill::Kind::repeated,
          .tensor = make_tensor(input.type, {std::max<int64_t>(input.shape.front(), 1)}, entry),
          .origin = "equal parts of " + quote(data.name)};
}

std::optional<Fill> length_fill(const InputPlan& input, const SizedGraph& graph) {
  const FeedPlan& plan = graph.plan;
  const int64_t count = element_count(input.shape);
  const bool is_named = is_length_name(input.name);
  const bool is_per_sample =
      count == plan.batch || count == 1 || (is_named && input.shape.size() == 1);
  const bool is_number = is_integer(input.type) || is_floating(input.type);
  if (!is_number || !is_per_sample || count > max_folded_elements) return std::nullopt;
  const auto reached = graph.uses.scaled_uses_of(input.name, graph.facts);
  const bool is_taken =
      std::ranges::any_of(reached, [&](const auto& use) { return takes_length(use, graph.facts); });
  const bool is_known_by_use = is_taken && !input.shape.empty() &&
                               (input.batch_axis || !graph.uses.is_parameter_itself(input.name));
  auto cut = cut_length(input, reached, graph);
  if (!is_named && !is_known_by_use) return cut;
  for (const InputPlan& table : plan.inputs) {
    if (!table.offsets || !has_word(input.name, "max")) continue;
    const InputPlan& data = plan.inputs[table.offsets->data];
    const auto total = static_cast<double>(data.shape[table.offsets->axis]);
    return length_of(input, std::ceil(total / static_cast<double>(parts_of(table))),
                     "a part of " + quote(data.name));
  }
  if (cut) return cut;
  const InputPlan* sequence = sequence_of(input, plan);
  if (sequence == nullptr) return std::nullopt;
  const std::string name = quote(sequence->name);
  for (const ValueUses::Use& use : reached) {
    const auto steps = compared_steps(use, graph.facts);
    if (!steps) continue;
    // A share of the whole, or a length that the graph leaves as it is.
    if (is_floating(input.type) && use.scale > 1)
      return length_of(input, static_cast<double>(*steps) / use.scale, name);
    if (use.scale == 1 && has(sequence->shape, *steps))
      return length_of(input, static_cast<double>(*steps), name);
  }
  if (is_floating(input.type) && !is_taken) return constant_fill(input.type, 1, "all of " + name);
  const int64_t length = accepted_length(input, possible_lengths(*sequence, graph), graph);
  return length_of(input, static_cast<double>(length), name);
}

std::optional<Fill> box_fill(const InputPlan& input, const SizedGraph& graph) {
  constexpr int64_t most_boxes = 1024;
  const int64_t columns = input.shape.empty() ? 0 : input.shape.back();
  if (columns < 4 || columns > 8 || element_count(input.shape) == 0) return std::nullopt;
  for (const ValueUses::Use& use : graph.uses.scaled_uses_of(input.name, graph.facts)) {
    const auto size = map_size(use, graph.facts);
    if (!size) continue;
    // With five columns, the first is the number of the image.
    const int64_t first = columns == 5 ? 1 : 0;
    Random random(0, input.name);
    const auto corner = [&](int64_t index) {
      const int64_t column = index % columns - first;
      if (column < 0 || column > 3) return 0.0;
      const double margin = random.uniform(0.02, 0.3);
      return (column < 2 ? margin : 1 - margin) * (column % 2 == 0 ? size->second : size->first);
    };
    const int64_t count = std::min(element_count(input.shape), most_boxes * columns);
    return Fill{.kind = Fill::Kind::repeated,
                .tensor = make_tensor(input.type, {count}, corner),
                .origin = "boxes that span " + quote(use.node->inputs.front())};
  }
  return std::nullopt;
}

std::optional<Fill> image_size_fill(const InputPlan& input, const FeedPlan& plan) {
  if (input.shape.empty() || input.shape.size() > 2 || input.shape.back() != 2 ||
      !has_word(input.name, "im img image orig original target") ||
      !has_word(input.name, "size sizes shape hw")) {
    return std::nullopt;
  }
  for (const InputPlan& image : plan.inputs) {
    const Shape& shape = image.shape;
    if (shape.size() != 4 || std::min(shape[1], shape[3]) > 4) continue;
    const size_t height = shape[1] <= 4 ? 2 : 1;
    return Fill{.kind = Fill::Kind::repeated,
                .tensor = make_int_tensor(input.type, {2}, std::span(shape).subspan(height, 2)),
                .origin = "the size of " + quote(image.name)};
  }
  return constant_fill(input.type, static_cast<double>(realistic_sizes(Role::image).front()),
                       "a guess at sizes; set them with --value");
}

}  // namespace infermeter
