#include "graph/transform/opset.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "graph/core/editing.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"
#include "graph/onnx/shapes.hpp"

namespace infermeter {
namespace {

using Ints = std::vector<int64_t>;
using Floats = std::vector<float>;

// The changes that need no shapes.
void upgrade_attributes(Node& node, const Appender& out) {
  for (const char* dropped : {"consumed_inputs", "is_test", "output_sequence"})
    node.attributes.erase(dropped);
  if (node.op == "Gemm") node.attributes.erase("broadcast");
  if (node.op == "Concat") node.attributes.emplace("axis", int64_t{1});
  if (node.op == "Pad" && node.attributes.contains("paddings"))
    node.attributes["pads"] = node.attributes.extract("paddings").mapped();
  if (const auto* type = node.find<std::string>("to"); type != nullptr && node.op == "Cast") {
    node.attributes["to"] =
        static_cast<int64_t>(parse_element_type(*type).value_or(ElementType::undefined));
  }
  if (const auto* shape = node.find<Ints>("shape"); shape != nullptr && node.op == "Reshape") {
    node.inputs.push_back(out.constant(make_int_list(*shape), "shape"));
    node.attributes.erase("shape");
  }
  if (node.op == "Upsample" && node.attributes.contains("width_scale")) {
    const auto mode = node.get<std::string>("mode", "nearest");
    node.attributes = {{"scales", std::vector{1.0F, 1.0F, node.get("height_scale", 1.0F),
                                              node.get("width_scale", 1.0F)}},
                       {"mode", mode == "bilinear" ? "linear" : mode}};
  }
}

// The second operand used to line up with the first from a given axis; now it does from the end.
void align_operand(Node& node, const Facts& facts, const Appender& out) {
  const auto& first = facts.input(node, 0).shape;
  const auto& second = facts.input(node, 1).shape;
  if (!is_elementwise(node) || !first || !second) return;
  const bool per_channel = node.op == "PRelu" && second->size() == 1;
  const auto axis = node.get<int64_t>("axis", per_channel ? 1 : -1);
  node.attributes.erase("axis");
  node.attributes.erase("broadcast");
  const Ints trailing = int_range(rank_of(*second), axis < 0 ? 0 : rank_of(*first) - axis);
  if (!trailing.empty())
    node.inputs[1] = out.add("Unsqueeze", {node.inputs[1]}, {{"axes", trailing}});
}

// A node on its way into the new graph. What a step appends comes before it.
struct Edit {
  Node& node;
  const Appender& out;
  const Facts& facts;

  template <class Value>
  std::optional<Value> take(const std::string& key) const {
    const auto entry = node.attributes.extract(key);
    const auto* value = entry ? std::get_if<Value>(&entry.mapped()) : nullptr;
    return value != nullptr ? std::optional(*value) : std::nullopt;
  }
  void set_operand(size_t index, std::string value) const {
    if (node.inputs.size() <= index) node.inputs.resize(index + 1);
    node.inputs[index] = std::move(value);
  }
  void move_ints(const std::string& key, size_t operand) const {
    const auto list = take<Ints>(key);
    if (list && !list->empty()) set_operand(operand, out.ints(*list));
  }
  std::string number(double value) const {
    const ElementType type = facts.input(node, 0).type;
    return out.constant(filled(is_numeric(type) ? type : ElementType::float32, {}, value));
  }
  void move_number(const std::string& key, size_t operand) const {
    if (const auto value = take<float>(key)) set_operand(operand, number(*value));
  }
  std::string scaled(const std::string& key) const {
    return out.add("Mul", {node.inputs.at(0), number(node.get(key, 1.0F))});
  }
  void become(std::string op, std::vector<std::string> inputs, Attributes attributes = {}) const {
    node = {std::move(op), std::move(inputs), node.outputs, std::move(attributes), node.name};
  }
};

void refuse(const Edit& e) {
  throw UnsupportedError(describe(e.node) + " has no form in a later opset; export it again");
}

void to_resize(const Edit& e) {
  if (const auto scales = e.take<Floats>("scales")) {
    e.set_operand(1, e.out.constant(make_float_tensor({std::ssize(*scales)}, *scales)));
  }
  const auto& scales = e.facts.input(e.node, 1).value;
  bool shrinks = false;
  bool grows = false;
  for (int64_t axis = 0; scales && axis < scales->size(); ++axis) {
    shrinks = shrinks || value_at(*scales, axis) < 1;
    grows = grows || value_at(*scales, axis) > 1;
  }
  const auto mode = e.node.get<std::string>("mode", "nearest");
  // It rounded each axis its own way, and now there is one way for all.
  if (shrinks && grows && mode == "nearest") refuse(e);
  e.become("Resize", {e.node.inputs.at(0), "", e.node.inputs.at(1)},
           {{"mode", mode == "bilinear" ? "linear" : mode},
            {"coordinate_transformation_mode", "asymmetric"},
            {"nearest_mode", shrinks ? "ceil" : "floor"}});
}

// It used to take all the axes from `axis` on as one.
void to_one_axis(const Edit& e) {
  const int64_t axis = e.take<int64_t>("axis").value_or(1);
  const auto& shape = e.facts.input(e.node, 0).shape;
  if (axis == -1 || (shape && axis == rank_of(*shape) - 1)) return;
  const std::string& input = e.node.inputs.at(0);
  const std::string flat = e.out.add("Flatten", {input}, {{"axis", axis}});
  e.become("Reshape", {e.out.add(e.node.op, {flat}), e.out.add("Shape", {input})});
}

void from_crop(const Edit& e) {
  const auto border = e.node.get<Ints>("border", {});
  const auto size = e.node.get<Ints>("scale", {});
  if (border.size() != 4) refuse(e);
  const auto end = [&](size_t side) {
    if (size.size() == 2) return border[side] + size[1 - side];
    return border[side + 2] == 0 ? std::numeric_limits<int64_t>::max() : -border[side + 2];
  };
  e.become("Slice", {e.node.inputs.at(0), e.out.ints({border[1], border[0]}),
                     e.out.ints({end(1), end(0)}), e.out.ints({2, 3})});
}

void from_image_scaler(const Edit& e) {
  const auto bias = e.node.get<Floats>("bias", {0});
  e.become("Add",
           {e.scaled("scale"), e.out.constant(make_float_tensor({std::ssize(bias), 1, 1}, bias))});
}

void from_scaled_activation(const Edit& e) {
  const std::string op = e.node.op == "ScaledTanh" ? "Tanh" : "Softplus";
  e.become("Mul", {e.out.add(op, {e.scaled("beta")}), e.number(e.node.get("alpha", 1.0F))});
}

void rename_grid_mode(const Edit& e) {
  const auto mode = e.take<std::string>("mode").value_or("bilinear");
  e.node.attributes["mode"] = mode.starts_with("bi") ? mode.substr(2) : mode;
}

struct Step {
  int64_t opset;  // that brought the change
  std::string_view operators;
  void (*apply)(const Edit&);
};

const std::vector<Step> steps = {
    {9, "BatchNormalization",
     [](const Edit& e) {
       if (e.take<int64_t>("spatial") == 0) refuse(e);
     }},
    {9, "Scan", refuse},
    {10, "Slice",
     [](const Edit& e) {
       e.move_ints("starts", 1);
       e.move_ints("ends", 2);
       e.move_ints("axes", 3);
     }},
    {10, "TopK",
     [](const Edit& e) { e.set_operand(1, e.out.ints({e.take<int64_t>("k").value_or(1)})); }},
    {10, "DynamicSlice", [](const Edit& e) { e.node.op = "Slice"; }},
    {10, "Crop", from_crop},
    {10, "ImageScaler", from_image_scaler},
    {10, "Affine",
     [](const Edit& e) {
       e.become("Add", {e.scaled("alpha"), e.number(e.node.get("beta", 0.0F))});
     }},
    {10, "Scale", [](const Edit& e) { e.become("Identity", {e.scaled("scale")}); }},
    {10, "ScaledTanh ParametricSoftplus", from_scaled_activation},
    {11, "Resize Upsample", to_resize},
    {11, "Scatter", [](const Edit& e) { e.node.op = "ScatterElements"; }},
    {11, "Clip",
     [](const Edit& e) {
       e.move_number("min", 1);
       e.move_number("max", 2);
     }},
    {11, "Pad",
     [](const Edit& e) {
       e.move_ints("pads", 1);
       e.move_number("value", 2);
     }},
    {12, "Dropout", [](const Edit& e) { e.node.attributes.erase("ratio"); }},
    {13, "ReduceSum Squeeze Unsqueeze", [](const Edit& e) { e.move_ints("axes", 1); }},
    {13, "Split", [](const Edit& e) { e.move_ints("split", 1); }},
    {13, "Hardmax LogSoftmax Softmax", to_one_axis},
    {13, "Resize",
     [](const Edit& e) {
       // An operand that was left empty is now left out.
       for (size_t i = 1; i < e.node.inputs.size(); ++i) {
         if (e.facts.input(e.node, i).shape == Shape{0}) e.node.inputs[i].clear();
       }
     }},
    {16, "RoiAlign",
     [](const Edit& e) {
       e.node.attributes["coordinate_transformation_mode"] = "output_half_pixel";
     }},
    {18,
     "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSumSquare",
     [](const Edit& e) { e.move_ints("axes", 1); }},
    {18, "Split",
     [](const Edit& e) {
       if (!e.node.has_input(1)) e.node.attributes["num_outputs"] = std::ssize(e.node.outputs);
     }},
    {20, "DFT",
     [](const Edit& e) {
       const int64_t axis = e.take<int64_t>("axis").value_or(1);
       e.set_operand(2, e.out.constant(make_int_tensor(ElementType::int64, {}, {&axis, 1})));
     }},
    {20, "GridSample", rename_grid_mode},
    {21, "GroupNormalization", refuse},
};

}  // namespace

bool needs_upgrade(const Model& model) {
  // Files of classical models often name opset 1 without using any operator that has changed since.
  const auto is_standard = [](const Node& node) {
    return node.domain.empty() && node.op != "Identity";
  };
  return model.opset() > 0 && model.opset() < oldest_runnable_opset &&
         std::ranges::any_of(model.graph.nodes, is_standard);
}

Model upgrade_opset(Model model) {
  NameSource names(model.graph);
  const Appender out(model.graph, names);
  model.opsets[""] = oldest_runnable_opset;
  for (Node& node : model.graph.nodes) {
    if (node.domain.empty()) upgrade_attributes(node, out);
  }
  const Facts facts = infer_shapes(model).facts;
  for (Node& node : std::exchange(model.graph.nodes, {})) {
    align_operand(node, facts, out);
    out.append(std::move(node));
  }
  return model;
}

Model raise_opset(Model model, int64_t opset, const Facts& facts) {
  const int64_t from = model.opset();
  if (from >= opset) return model;
  OperatorTable<std::vector<const Step*>> due;
  for (const Step& step : steps) {
    if (step.opset <= from || step.opset > opset) continue;
    for (const std::string& op : split(step.operators, " ")) due[op].push_back(&step);
  }
  NameSource names(model.graph);
  edit_graphs(model.graph, [&](Graph& graph) {
    const Appender out{graph, names};
    for (Node& node : std::exchange(graph.nodes, {})) {
      if (const auto found = due.find(node.op); found != due.end() && node.domain.empty()) {
        for (const Step* step : found->second) step->apply({node, out, facts});
      }
      graph.nodes.push_back(std::move(node));
    }
  });
  model.opsets[""] = opset;
  model.ir_version = std::max<int64_t>(model.ir_version, opset > 18 ? 10 : 7);
  return model;
}

}  // namespace infermeter
