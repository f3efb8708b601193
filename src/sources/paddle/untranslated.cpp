// An operation with no ONNX form keeps its node, and the shapes that the file records for it. Where
// those are open, they are tied to the sizes of its operands.

#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "graph/core/foreign_graph.hpp"
#include "sources/paddle/rules.hpp"

namespace infermeter::paddle {
namespace {

using Sizes = std::vector<std::string>;

struct Operand {
  std::string slot;
  Shape shape;
  bool is_weight = false;
};

struct Sizing {
  const Call& call;
  std::vector<Operand> operands{};

  std::string size(std::string_view slot, size_t axis) const {
    const auto found = std::ranges::find(operands, slot, &Operand::slot);
    return found == operands.end() ? "?" : operand_size(found - operands.begin(), axis);
  }
  std::string setting(const std::string& name) const {
    const std::vector<double> numbers = call.setting(name).numbers;
    return numbers.empty() ? "?" : std::to_string(to_int(numbers.front()));
  }
};

// The operand that a result is most likely to follow: one of its shape, or else of its rank.
std::optional<size_t> nearest_operand(const std::vector<Operand>& operands, const Shape& shape) {
  const auto likeness = [&](const Operand& operand) {
    if (operand.is_weight || operand.shape.empty()) return 0;
    return operand.shape == shape ? 3 : (operand.shape.size() == shape.size() ? 2 : 1);
  };
  const auto best = std::ranges::max_element(operands, {}, likeness);
  if (best == operands.end() || likeness(*best) == 0) return std::nullopt;
  return best - operands.begin();
}

Sizes follow_operand(const std::vector<Operand>& operands, const Shape& shape) {
  const auto nearest = nearest_operand(operands, shape);
  const Shape other = nearest ? operands[*nearest].shape : Shape{};
  Sizes sizes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_batch = nearest && axis == 0 && (shape[0] < 0 || shape[0] == other[0]);
    const bool is_open_in_both = other.size() == shape.size() && shape[axis] < 0 && other[axis] < 0;
    sizes.push_back(is_batch || is_open_in_both ? operand_size(*nearest, axis)
                                                : std::to_string(shape[axis]));
  }
  return sizes;
}

// The operators of detectors, whose sizes follow other rules. A count of boxes that depends on the
// data is taken at its limit.
const auto detector_sizes = by_operator<void (*)(const Sizing&, Sizes&)>({
    {"yolo_box",
     [](const Sizing& s, Sizes& sizes) {
       const auto& settings = s.call.operation().settings;
       if (sizes.size() != 3 || !settings.contains("anchors")) return;
       const size_t anchors = settings.at("anchors").numbers.size() / 2;
       sizes[1] = join({std::to_string(anchors), s.size("X", 2), s.size("X", 3)}, "*");
     }},
    {"anchor_generator density_prior_box prior_box",
     [](const Sizing& s, Sizes& sizes) {
       if (sizes.size() == 4) sizes = {s.size("Input", 2), s.size("Input", 3), sizes[2], sizes[3]};
     }},
    {"matrix_nms multiclass_nms multiclass_nms2 multiclass_nms3",
     [](const Sizing& s, Sizes& sizes) {
       const std::string images = s.size(s.call.has("RoisNum") ? "RoisNum" : "BBoxes", 0);
       if (sizes.size() == 1) sizes[0] = images;
       if (sizes.size() == 2) sizes[0] = s.setting("keep_top_k") + "*" + images;
     }},
    {"generate_proposals generate_proposals_v2",
     [](const Sizing& s, Sizes& sizes) {
       const std::string limit =
           s.setting(s.call.operation().settings.contains("post_nms_topN") ? "post_nms_topN"
                                                                           : "post_nms_top_n");
       if (sizes.size() == 1) sizes[0] = s.size("Scores", 0);
       if (sizes.size() == 2) sizes[0] = limit + "*" + s.size("Scores", 0);
     }},
});

Attribute to_attribute(const Setting& setting) {
  const std::vector<double>& numbers = setting.numbers;
  if (numbers.empty()) return setting.text;
  if (std::ranges::all_of(numbers, [](double number) { return number == std::floor(number); })) {
    const Ints ints = map_list(numbers, to_int);
    return ints.size() == 1 ? Attribute(ints.front()) : Attribute(ints);
  }
  const std::vector<float> floats(numbers.begin(), numbers.end());
  return floats.size() == 1 ? Attribute(floats.front()) : Attribute(floats);
}

// A file lists slots by the alphabet, and a reader of the node expects the main one first.
std::vector<Slot> main_first(std::vector<Slot> slots) {
  std::ranges::stable_partition(slots, [](const Slot& slot) {
    return slot.name == "X" || slot.name == "x" || slot.name == "Input" || slot.name == "Out";
  });
  return slots;
}

}  // namespace

void keep_untranslated(const Program& program, const Operation& operation, Draft& draft) {
  const auto recorded = [&](const std::string& variable) {
    return entry_or(program.variables, variable, {}).recorded;
  };
  const Call call(program, operation, draft);
  Sizing sizing{call};
  Node node{.op = operation.type, .domain = std::string(paddle_domain)};
  for (const Slot& slot : main_first(operation.inputs)) {
    for (const std::string& variable : slot.variables) {
      // A loop reads arrays and scopes that nothing has written.
      if (!draft.values.contains(variable)) continue;
      const Value& value = node.inputs.emplace_back(draft.values.at(variable));
      sizing.operands.push_back({slot.name, recorded(variable).shape.value_or(Shape{}),
                                 draft.graph.weights.contains(value)});
    }
  }
  std::vector<StatedOutput> outputs;
  for (const Slot& slot : main_first(operation.outputs)) {
    for (const std::string& variable : slot.variables) {
      const Fact fact = recorded(variable);
      StatedOutput& output = outputs.emplace_back(fact.type);
      if (fact.shape) output.sizes = follow_operand(sizing.operands, *fact.shape);
      if (fact.shape && detector_sizes.contains(node.op))
        detector_sizes.at(node.op)(sizing, *output.sizes);
      draft.values[variable] = node.outputs.emplace_back(draft.fresh(variable));
      draft.unreliable.insert(node.outputs.back());
    }
  }
  if (outputs.empty()) return;
  for (const auto& [name, setting] : operation.settings) {
    if (!setting.numbers.empty() || !setting.text.empty())
      node.attributes[name] = to_attribute(setting);
  }
  state_outputs(node, outputs);
  node.name = node.outputs.front();
  draft.graph.nodes.push_back(std::move(node));
}

}  // namespace infermeter::paddle
