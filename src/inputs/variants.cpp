#include "inputs/variants.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/onnx/shapes.hpp"
#include "inputs/value_uses.hpp"

namespace infermeter {
namespace {

// Past float16's largest number, and far past the whole numbers that it holds exactly.
constexpr double large_integer = 100'000;
// Times and identifiers, which may be scaled down before they are used.
constexpr double huge_integer = 2'000'000'000;
constexpr int64_t most_compared = 16;
// Shorter rows are more likely to be features.
constexpr int64_t least_sound_length = 8000;
constexpr int64_t least_mono_length = 1000;

const auto comparisons = operator_set("Equal Greater GreaterOrEqual Less LessOrEqual");

bool is_named_like(const InputPlan& input, std::string_view words) {
  const std::string name = lower(input.name);
  return std::ranges::any_of(split(words, " "),
                             [&](const std::string& word) { return contains(name, word); });
}

bool is_free(const InputPlan& input) {
  return input.fill.kind == Fill::Kind::random && input.fill.origin.empty() &&
         is_numeric(input.type);
}

// One number for the whole call, which the user did not choose.
bool is_free_setting(const InputPlan& input) {
  return element_count(input.shape) == 1 && is_numeric(input.type) &&
         input.fill.kind != Fill::Kind::samples && !input.fill.origin.starts_with("--") &&
         (input.fill.kind == Fill::Kind::repeated || input.type == ElementType::boolean);
}

// State has the scale that the model gives it, whatever that of the data is.
bool is_carried(const Model& model, size_t index, const InputPlan& input) {
  const ValueInfo& declared = model.graph.inputs.at(index);
  const auto is_like = [&](const ValueInfo& output) {
    return output.dims && declared.dims && declared_shape(output) == declared_shape(declared);
  };
  // The first output is the answer, which may well have the shape of the data.
  return index > 0 && (is_named_like(input, "cache past state") ||
                       std::ranges::any_of(model.graph.outputs | std::views::drop(1), is_like));
}

bool is_sound(const InputPlan& input) {
  std::vector<int64_t> long_axes;
  for (size_t axis = 0; axis < input.shape.size(); ++axis) {
    if (axis != input.batch_axis && input.shape[axis] > 2) long_axes.push_back(input.shape[axis]);
  }
  if (long_axes.size() != 1) return false;
  return long_axes.front() >= least_sound_length || input.shape_guessed ||
         (input.shape.size() == 3 && input.shape.back() >= least_mono_length) ||
         is_named_like(input, "audio input_values pcm sample signal sound speech wav");
}

bool is_image(const InputPlan& input) {
  const bool has_channels =
      input.shape.size() == 3 && (input.shape.front() == 3 || input.shape.back() == 3);
  return input.shape.size() > 3 || has_channels || is_named_like(input, "image img pixel");
}

Fill all_of_value(const InputPlan& input, double value) {
  return {.kind = Fill::Kind::repeated, .tensor = filled(input.type, {1}, value)};
}

class VariantList {
 public:
  VariantList(const Model& model, const FeedPlan& plan) : model_(model), plan_(plan) {}

  // The range goes to all the floating-point data at once, since images come in like pairs.
  void add_range(Range range, bool only_sound = false) {
    FeedPlan plan = plan_;
    bool has_changed = false;
    for (size_t index = 0; index < plan.inputs.size(); ++index) {
      InputPlan& input = plan.inputs[index];
      if (!is_free(input) || !is_floating(input.type) || is_carried(model_, index, input) ||
          (only_sound && !is_sound(input)) || uses_.is_parameter(input.name))
        continue;
      input.fill.range = range;
      has_changed = true;
    }
    if (has_changed)
      add({fmt::format("inputs from {} to {}", range.low, range.high), std::move(plan)});
  }

  void add_padding() {
    FeedPlan plan = plan_;
    bool has_changed = false;
    for (InputPlan& input : plan.inputs) {
      if (!input.fill.is_mask || input.shape.empty() || input.shape.back() < 2) continue;
      const int64_t length = input.shape.back();
      const double shown = value_at(input.fill.tensor, 0);
      input.fill.tensor = make_tensor(input.type, {length}, [&](int64_t place) {
        return 3 * place < 2 * length - 1 ? shown : 1 - shown;
      });
      has_changed = true;
    }
    if (has_changed) add({"padded inputs", std::move(plan)});
  }

  // One input at a time, since any of them may be an index that nothing shows to be one.
  void add_large_integers() {
    for (size_t index = 0; index < plan_.inputs.size(); ++index) {
      const InputPlan& input = plan_.inputs[index];
      const bool is_plain = is_free(input) ||
                            (is_free_setting(input) && input.fill.origin.empty()) ||
                            input.fill.origin == origin_of_default;
      if (!is_plain || !is_integer(input.type) || traits(input.type).bits < 16 ||
          decides_work(input))
        continue;
      const Range range = input.type == ElementType::int16    ? Range{INT16_MIN, INT16_MAX}
                          : input.type == ElementType::uint16 ? Range{0, UINT16_MAX}
                                                              : Range{0, large_integer};
      add_fill(index, {.range = range, .whole = true},
               fmt::format("from {} to {}", range.low, range.high));
      if (traits(input.type).bits > 16)
        add_fill(index, {.range = {0, huge_integer}, .whole = true},
                 fmt::format("up to {}", huge_integer));
    }
  }

  void add_settings(bool goes_further) {
    for (size_t index = 0; index < plan_.inputs.size(); ++index) {
      const InputPlan& input = plan_.inputs[index];
      // A code for each sample, such as its language, can choose a branch too.
      if (!is_free_setting(input) && (goes_further || !is_free(input) || !is_integer(input.type)))
        continue;
      for (const double value : goes_further ? further_values(input) : usual_values(input)) {
        if (input.fill.kind == Fill::Kind::random || value != value_at(input.fill.tensor, 0))
          add_fill(index, all_of_value(input, value), fmt::format("at {}", value));
      }
    }
  }

  std::vector<Variant> variants;

 private:
  void add(Variant variant) { variants.push_back(std::move(variant)); }

  void add_fill(size_t index, Fill fill, const std::string& words) {
    FeedPlan plan = plan_;
    plan.inputs[index].fill = std::move(fill);
    add({quote(plan.inputs[index].name) + " " + words, std::move(plan)});
  }

  // A large count of passes or of repeats would take the check's time and memory.
  bool decides_work(const InputPlan& input) const {
    return uses_.decides_shapes(input.name) ||
           std::ranges::any_of(model_.graph.nodes,
                               [](const Node& node) { return node.op == "Loop"; });
  }

  std::set<double> usual_values(const InputPlan& input) {
    if (input.type == ElementType::boolean) return {0, 1};
    std::set<double> values;
    for (const ValueUses::Use& use : uses_.uses_of(input.name)) {
      const Node& node = *use.node;
      const bool is_compared = comparisons.contains(node.op);
      if (is_floating(input.type) && (is_compared || node.op == "NonMaxSuppression"))
        values.insert({0, 0.5});
      if (node.op == "If" || (node.op == "Where" && use.operand == 0)) values.insert({0, 1});
      if (!is_compared) continue;
      const auto& bound = facts().input(node, use.operand == 0 ? 1 : 0).value;
      if (!bound || bound->size() > most_compared || !is_numeric(bound->type)) continue;
      for (int64_t at = 0; at < bound->size(); ++at) {
        const double value = value_at(*bound, at);
        values.insert({value, value + 1});
        if (value >= 1) values.insert(value - 1);
      }
    }
    if (is_floating(input.type) && is_named_like(input, "pos step time")) values.insert(981);
    return values;
  }

  static std::set<double> further_values(const InputPlan& input) {
    return is_floating(input.type) ? std::set<double>{0, 0.1, 10} : std::set<double>{0, 2, 8};
  }

  const Facts& facts() {
    if (!facts_) facts_ = infer_shapes(model_).facts;
    return *facts_;
  }

  const Model& model_;
  const FeedPlan& plan_;
  ValueUses uses_{model_};
  std::optional<Facts> facts_;
};

}  // namespace

std::vector<Variant> usual_variants(const Model& model, const FeedPlan& plan) {
  VariantList list(model, plan);
  list.add_range({-3, 3});
  list.add_range({0, 255});
  if (!list.variants.empty())
    list.variants.back().is_unlikely = std::ranges::none_of(plan.inputs, is_image);
  list.add_range({INT16_MIN, INT16_MAX}, true);
  list.add_padding();
  list.add_settings(false);
  list.add_large_integers();
  return std::move(list.variants);
}

std::vector<Variant> further_variants(const Model& model, const FeedPlan& plan) {
  VariantList list(model, plan);
  for (const Range range : {Range{1, 2}, {2, 10}, {10, 100}, {1000, 10000}, {-1, 0}, {-100, -10}})
    list.add_range(range);
  list.add_settings(true);
  return std::move(list.variants);
}

}  // namespace infermeter
