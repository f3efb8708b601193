#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/onnx/shapes.hpp"
#include "inputs/cast.hpp"
#include "inputs/plan_steps.hpp"
#include "inputs/sized_fills.hpp"
#include "inputs/value_uses.hpp"

namespace infermeter {
namespace {

using Use = ValueUses::Use;

// An operand that holds indices, and the operand and axis whose size bounds them.
struct Indexing {
  size_t operand;
  size_t table;
  const char* axis_attribute;
  int64_t axis;
};

const auto indexings = by_operator<std::vector<Indexing>>({
    {"Gather GatherElements Scatter ScatterElements", {{1, 0, "axis", 0}}},
    {"GatherBlockQuantized", {{1, 0, "gather_axis", 0}}},
    {"ArrayFeatureExtractor", {{1, 0, "", -1}}},
    {"EmbedLayerNormalization QEmbedLayerNormalization",
     {{0, 2, "", 0}, {1, 4, "", 0}, {8, 3, "", 0}}},
    {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", {{1, 0, "", 1}}},
    {"RoiAlign", {{2, 0, "", 0}}},
    {"RotaryEmbedding", {{1, 2, "", 0}, {3, 1, "", 0}}},
});

struct Table {
  std::string name;
  int64_t size;
};

std::optional<Table> table_of(const Use& use, const Facts& facts) {
  const Node& node = *use.node;
  const auto size_of = [&](size_t table, int64_t axis) -> std::optional<Table> {
    const auto& shape = facts.input(node, table).shape;
    if (!shape || axis >= rank_of(*shape) || axis < -rank_of(*shape)) return std::nullopt;
    return Table{node.inputs[table], (*shape)[normalise_axis(axis, shape->size())]};
  };
  if (const auto& depth = facts.input(node, 1).value; node.op == "OneHot" && use.operand == 0 &&
                                                      depth && depth->size() == 1 &&
                                                      is_numeric(depth->type)) {
    return Table{node.inputs[1], int_at(*depth, 0)};
  }
  if ((node.op == "GatherND" || node.op == "ScatterND") && use.operand == 1) {
    // One range must serve every coordinate of an index, so the shortest axis sets it.
    const Shape indices = facts.input(node, 1).shape.value_or(Shape{});
    const auto first = node.get<int64_t>("batch_dims", 0);
    std::optional<Table> least = size_of(0, first);
    for (int64_t i = 1;
         least && !indices.empty() && i < std::min<int64_t>(indices.back(), max_rank); ++i) {
      least->size = std::min(least->size, size_of(0, first + i).value_or(*least).size);
    }
    return least;
  }
  if (!indexings.contains(node.op)) return std::nullopt;
  for (const Indexing& each : indexings.at(node.op)) {
    if (each.operand == use.operand)
      return size_of(each.table, node.get(each.axis_attribute, each.axis));
  }
  return std::nullopt;
}

// Operands that say how much of its work an operator does, and what they are in ordinary use.
struct UsualValue {
  size_t operand;
  double value;
  const char* meaning;
};

const auto usual_values = by_operator<std::vector<UsualValue>>({
    {"NonMaxSuppression",
     {{2, 100, "a usual number of boxes"},
      {3, 0.5, "a usual overlap"},
      {4, 0, "a threshold that keeps every box"}}},
    {"Dropout", {{1, 0.5, "a usual ratio"}, {2, 0, "not in training"}}},
});

// What attention with a cache is told of its length: the steps before the last, or all of them.
std::optional<Fill> cache_length_fill(const InputPlan& input, const Use& use, const Facts& facts) {
  const Node& node = *use.node;
  if (node.op != "GroupQueryAttention" || (use.operand != 5 && use.operand != 6))
    return std::nullopt;
  const Shape fresh = facts.input(node, 0).shape.value_or(Shape{});
  const Shape past = facts.input(node, 3).shape.value_or(Shape{});
  if (fresh.size() != 3 || !is_known(fresh) || !is_known(past)) return std::nullopt;
  const int64_t steps = fresh[1] + (past.size() == 4 ? past[2] : 0) - (use.operand == 5 ? 1 : 0);
  return constant_fill(input.type, static_cast<double>(steps) - use.offset, "the full length");
}

std::optional<Fill> index_fill(const std::vector<Use>& uses, const Facts& facts) {
  std::optional<Fill> fill;
  double low = 0;
  for (const Use& use : uses) {
    const auto table = table_of(use, facts);
    if (!table || table->size <= 0) continue;
    const double high = static_cast<double>(table->size - 1) - use.offset;
    low = std::max(low, -use.offset);
    if (fill && fill->range.high <= high) continue;
    fill = {.range = {0, high}, .whole = true, .origin = "indices into " + quote(table->name)};
  }
  if (fill) fill->range.low = std::min(low, fill->range.high);
  return fill;
}

// The values that one reader of an input needs.
std::optional<Fill> required_fill(const InputPlan& input, const Use& use, const Facts& facts) {
  const Node& node = *use.node;
  const auto& steps = facts.input(node, 0).shape;
  if (node.op == "Resize" && use.operand == 3 && steps && is_known(*steps) &&
      element_count(input.shape) == rank_of(*steps)) {
    return Fill{.kind = Fill::Kind::repeated,
                .tensor = make_int_tensor(input.type, {rank_of(*steps)}, *steps),
                .origin = "a guess at sizes; set them with --value"};
  }
  const bool scales = node.op == "Resize" || node.op == "Upsample";
  if (sets_shape(node, use.operand) &&
      (scales || node.op == "Expand" || node.op == "Tile" || node.op == "ConstantOfShape")) {
    return constant_fill(input.type, 1, "a guess that decides a size; set it with --value");
  }
  for (const UsualValue& usual : entry_or(usual_values, node.op, {})) {
    if (usual.operand == use.operand) return constant_fill(input.type, usual.value, usual.meaning);
  }
  if (node.op == "GridSample" && use.operand == 1)
    return Fill{.range = {-1, 1}, .origin = "places all over " + quote(node.inputs.front())};
  if (auto length = cache_length_fill(input, use, facts)) return length;
  if (node.op == "BatchNormalization" && use.operand == 4)
    return Fill{.range = {0.5, 1.5}, .origin = "a variance"};
  if (!is_integer(input.type)) return std::nullopt;
  if (is_recurrent(node.op) && use.operand == 4 && steps && steps->size() == 3) {
    const int64_t length = (*steps)[node.get<int64_t>("layout", 0) != 0 ? 1 : 0];
    if (length > 0)
      return constant_fill(input.type, static_cast<double>(length), "the full length");
  }
  if ((node.op == "Div" || node.op == "Mod") && use.operand == 1 &&
      element_count(input.shape) > 1) {
    return Fill{.range = {1, 9}, .whole = true, .origin = "a divisor"};
  }
  const auto& other = facts.input(node, use.operand == 0 ? 1 : 0).value;
  if (node.op == "Equal" && input.shape.empty() && other && other->size() == 1 &&
      is_numeric(other->type)) {
    return constant_fill(input.type, value_at(*other, 0) - use.offset,
                         "the value that the model tests for");
  }
  return std::nullopt;
}

std::optional<Fill> fill_by_name(const InputPlan& input) {
  const std::string name = lower(input.name);
  if (contains(name, "mask") && (input.shape.size() != 1 || !is_length_name(input.name))) {
    // A padding mask marks what to ignore.
    Fill fill =
        constant_fill(input.type, contains(name, "pad") ? 0 : 1, "a mask that hides nothing");
    fill.is_mask = true;
    return fill;
  }
  if (!is_integer(input.type) || input.shape.size() > 1) return std::nullopt;
  if (name == "sr" || contains(name, "sample_rate") || contains(name, "sampling_rate")) {
    return constant_fill(input.type, 16000, "a sample rate");
  }
  return std::nullopt;
}

Fill fill_by_type(const InputPlan& input) {
  const bool single = element_count(input.shape) == 1 && !input.batch_axis;
  if (single && (input.shape.empty() || !is_floating(input.type)))
    return constant_fill(input.type, 1, "");
  if (input.type == ElementType::uint8) return {.range = {0, 255}, .whole = true};
  if (input.type == ElementType::int8) return {.range = {-128, 127}, .whole = true};
  return {.whole = !is_floating(input.type)};
}

Fill guess_fill(const InputPlan& input, const std::vector<Use>& uses, const SizedGraph& graph) {
  const Facts& facts = graph.facts;
  if (input.type == ElementType::string) return {};
  if (input.offsets) return offsets_fill(input, graph.plan);
  auto named = fill_by_name(input);
  if (named && named->is_mask) return *named;
  if (auto boxes = box_fill(input, graph)) return *boxes;
  if (auto size = image_size_fill(input, graph.plan)) return *size;
  const auto length = length_fill(input, graph);
  if (auto indices = index_fill(uses, facts)) {
    // Where the input's type is narrower than the table, the type's own limit applies.
    indices->range.high = std::min(indices->range.high, largest_whole_number(input.type));
    indices->range.low = std::min(indices->range.low, indices->range.high);
    // A length also picks the last step.
    const bool picks_last = length && value_at(length->tensor, 0) <= indices->range.high;
    return picks_last ? *length : *indices;
  }
  for (const Use& use : uses) {
    // Any other size that a length decides is no guess.
    auto required = required_fill(input, use, facts);
    if (required && !(length && required->origin.starts_with("a guess"))) return *required;
  }
  return named.value_or(length.value_or(fill_by_type(input)));
}

Fill default_fill(Tensor tensor) {
  tensor.shape = {tensor.size()};
  return {.kind = Fill::Kind::repeated, .tensor = std::move(tensor), .origin = origin_of_default};
}

Fill value_fill(const InputPlan& input, const std::string& text) {
  const auto words = input.type == ElementType::string ? std::vector{text} : split(text, ",");
  const std::string what = "--value for " + quote(input.name);
  if (element_count(input.shape) % std::ssize(words) != 0) {
    throw InputError(fmt::format("{} has {} values, which do not fill its shape of {}", what,
                                 words.size(), format_shape(input.shape)));
  }
  const Tensor texts{ElementType::string, {std::ssize(words)}, {}, words};
  return {.kind = Fill::Kind::repeated,
          .tensor = cast_tensor(texts, input.type, what),
          .origin = "--value"};
}

Fill range_fill(const InputPlan& input, Range range) {
  const std::string what = "--range for " + quote(input.name);
  if (input.type == ElementType::string)
    throw InputError(what + " cannot apply to strings; use --value");
  const std::array ends = {range.low, range.high};
  cast_tensor(make_tensor(ElementType::float64, {2}, [&](int64_t i) { return ends.at(i); }),
              input.type, what);
  return {.range = range, .whole = !is_floating(input.type), .origin = "--range"};
}

}  // namespace

void plan_values(const Model& model, const ValueUses& uses, const InputOptions& options,
                 FeedPlan& plan) {
  const Facts facts = infer_shapes(model, plan.facts()).facts;

  for (InputPlan& input : plan.inputs) {
    const bool has_value = options.values.contains(input.name);
    const bool has_range = options.ranges.contains(input.name);
    const bool has_samples = input.fill.kind == Fill::Kind::samples;
    if (std::ranges::count(std::array{has_value, has_range, has_samples}, true) > 1) {
      throw InputError(quote(input.name) +
                       " has more than one of --inputs, --value and --range; keep one");
    }
    if (has_value) input.fill = value_fill(input, options.values.at(input.name));
    if (has_range) input.fill = range_fill(input, options.ranges.at(input.name));

    const std::vector<Use> reached = uses.uses_of(input.name, facts);
    if (!has_value && !has_range && !has_samples) {
      input.fill = options.defaults.contains(input.name)
                       ? default_fill(options.defaults.at(input.name))
                       : guess_fill(input, reached, {model, plan, uses, facts});
    } else if (const auto indices = index_fill(reached, facts)) {
      input.constraint = fmt::format("{} holds {}, which run from {} to {}", quote(input.name),
                                     indices->origin, indices->range.low, indices->range.high);
    }
  }
}

}  // namespace infermeter
