// The ONNX nodes that have the shapes and the cost of each OpenVINO layer. They are never run, so a
// setting that changes only values, such as an epsilon, is left out.

#include <algorithm>
#include <limits>
#include <utility>

#include "base/text.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"
#include "sources/openvino/translation.hpp"

namespace infermeter::ir {
namespace {

using Call = const LayerCall&;
using Ints = std::vector<int64_t>;

// Larger constants are weights, whose stored type is part of what the model is.
constexpr int64_t most_converted_elements = 8;

Attributes window_of(Call call, const Ints& kernel) {
  Attributes window = {{"kernel_shape", kernel}, {"strides", call.numbers("strides")}};
  if (!call.numbers("dilations").empty()) window["dilations"] = call.numbers("dilations");
  const std::string padding = call.text("auto_pad");
  if (padding.starts_with("same")) {
    window["auto_pad"] = std::string(padding == "same_lower" ? "SAME_LOWER" : "SAME_UPPER");
  } else if (padding != "valid") {
    Ints pads = call.numbers("pads_begin");
    append(pads, call.numbers("pads_end"));
    window["pads"] = pads;
  }
  return window;
}

Values convolution(Call call) {
  Shape shape = call.layer.inputs.at(1).shape;
  std::string weights = call.operands[1];
  int64_t groups = 1;
  if (shape.size() < 3 || !is_known(shape)) throw NoTranslation();
  // The groups have an axis of their own.
  if (call.layer.type.starts_with("Group")) {
    groups = shape[0];
    shape.erase(shape.begin());
    shape[0] = element_count(Shape{groups, shape[0]});
    weights = call.out.add("Reshape", {weights, call.out.ints(shape)});
  }
  Attributes attributes = window_of(call, {shape.begin() + 2, shape.end()});
  attributes["group"] = groups;
  if (!call.numbers("output_padding").empty())
    attributes["output_padding"] = call.numbers("output_padding");
  if (call.operands.size() > 2) attributes["output_shape"] = call.list(2);
  return call.finish(call.layer.type.ends_with("BackpropData") ? "ConvTranspose" : "Conv",
                     {call.operands[0], weights}, attributes);
}

Values pool(Call call) {
  Attributes attributes = window_of(call, call.numbers("kernel"));
  attributes["ceil_mode"] = int64_t{call.text("rounding_type").starts_with("ceil") ? 1 : 0};
  return call.finish(call.layer.type == "MaxPool" ? "MaxPool" : "AveragePool", call.operands,
                     attributes);
}

std::string with_last_axes_swapped(Call call, size_t operand) {
  Ints order = int_range(0, rank_of(call.layer.inputs.at(operand).shape));
  if (order.size() < 2) return call.operands[operand];
  std::swap(order[order.size() - 2], order.back());
  return call.out.add("Transpose", {call.operands[operand]}, {{"perm", order}});
}

Values matrix_product(Call call) {
  const bool turns_a = call.flag("transpose_a");
  const bool turns_b = call.flag("transpose_b");
  const auto& inputs = call.layer.inputs;
  if ((turns_a || turns_b) && inputs.at(0).shape.size() == 2 && inputs.at(1).shape.size() == 2) {
    return call.finish(
        "Gemm", call.operands,
        {{"transA", int64_t{turns_a ? 1 : 0}}, {"transB", int64_t{turns_b ? 1 : 0}}});
  }
  return call.finish("MatMul", {turns_a ? with_last_axes_swapped(call, 0) : call.operands.at(0),
                                turns_b ? with_last_axes_swapped(call, 1) : call.operands.at(1)});
}

Values attention(Call call) {
  const std::string scores =
      call.out.add("MatMul", {call.operands.at(0), with_last_axes_swapped(call, 1)});
  return call.finish("MatMul", {call.out.add("Softmax", {scores}), call.operands.at(2)});
}

// Its operands end with W, R and B. Its first result has the directions before the steps.
Values recurrent(Call call) {
  const std::string op = replace_all(call.layer.type, "Sequence", "");
  const Values& in = call.operands;
  Values results = call.finish(op, {in.at(0), in.at(in.size() - 3), in.at(in.size() - 2)},
                               {{"hidden_size", call.number("hidden_size")},
                                {"direction", call.text("direction")},
                                {"layout", int64_t{1}}});
  results.at(0) = call.out.add("Transpose", {results.at(0)}, {{"perm", Ints{0, 2, 1, 3}}});
  return results;
}

Values fake_quantise(Call call) {
  if (call.number("levels") > 256) throw NoTranslation();
  const std::string scale = call.out.constant(filled(call.layer.inputs.at(0).type, {}, 1));
  return call.finish("DequantizeLinear",
                     {call.out.add("QuantizeLinear", {call.operands[0], scale}), scale});
}

Values convert(Call call) {
  const ElementType type = call.layer.outputs.at(0).type;
  if (!is_numeric(type)) throw NoTranslation();
  if (const Tensor* small = call.constant(0);
      small != nullptr && small->size() <= most_converted_elements)
    return {call.out.constant(with_type(*small, type))};
  const bool widens_weights = call.out.graph.weights.contains(call.operands[0]) &&
                              is_floating(type) && traits(call.layer.inputs[0].type).bits <= 8 &&
                              call.layer.inputs[0].type != ElementType::boolean;
  if (!widens_weights) return {call.out.cast(call.operands[0], type)};
  const std::string scale = call.out.constant(filled(type, {}, 1));
  const std::string widened = call.out.add("DequantizeLinear", {call.operands[0], scale});
  call.dequantised[widened] = call.out.graph.nodes.size() - 1;
  return {widened};
}

// Quantised weights are a Convert, a Subtract and a Multiply, which ONNX has as one node.
Values subtract_or_multiply(Call call) {
  const bool multiplies = call.layer.type == "Multiply";
  const auto widening = call.dequantised.find(call.operands.at(0));
  if (widening == call.dequantised.end() ||
      call.layer.outputs.at(0).shape != call.layer.inputs[0].shape)
    return call.finish(multiplies ? "Mul" : "Sub", call.operands);
  if (multiplies && call.out.graph.weights.contains(call.operands.at(1)))
    call.out.graph.nodes[widening->second].inputs[1] = call.operands[1];
  if (multiplies) call.dequantised.erase(widening);
  return {call.operands[0]};
}

Values reduce(Call call) {
  return call.finish(call.layer.type, {call.operands.at(0), call.as_int64_list(1)},
                     {{"keepdims", int64_t{call.flag("keep_dims") ? 1 : 0}},
                      {"noop_with_empty_axes", int64_t{1}}});
}

// The second operand, where there is one, is a shape or axes.
LayerRule with_list(const char* op) {
  return [op](Call call) {
    if (call.text("mode") == "explicit") throw NoTranslation();
    Values inputs = {call.operands.at(0)};
    if (call.operands.size() > 1) inputs.push_back(call.as_int64_list(1));
    return call.finish(op, inputs);
  };
}

Values split_unevenly(Call call) {
  const int64_t axis = call.list(1).at(0);
  std::string lengths = call.as_int64_list(2);
  // A length of -1 stands for the rest.
  if (call.constant(2) != nullptr && has(call.list(2), -1)) {
    const Ints recorded = map_list(call.layer.outputs, [&](const LayerPort& port) {
      return port.shape.at(axis < 0 ? axis + rank_of(port.shape) : axis);
    });
    if (!is_known(recorded)) throw NoTranslation();
    lengths = call.out.ints(recorded);
  }
  return call.finish("Split", {call.operands[0], lengths}, {{"axis", axis}});
}

// A slice's starts or ends, with `limit` wherever the mask says to ignore them.
std::string unmasked(Call call, size_t operand, const char* setting, int64_t limit) {
  const int64_t count = call.layer.inputs.at(operand).shape.at(0);
  if (count < 0 || std::cmp_greater(count, max_rank)) throw NoTranslation();
  Ints mask = call.numbers(setting);
  mask.resize(count);
  return call.out.add("Where",
                      {call.out.constant(make_int_tensor(ElementType::boolean, {count}, mask)),
                       call.out.ints({limit}), call.as_int64_list(operand)});
}

Values strided_slice(Call call) {
  const Ints steps = call.operands.size() > 3 ? call.list(3) : Ints{};
  const auto is_set = [&](const char* mask) { return has(call.numbers(mask), 1); };
  if (is_set("new_axis_mask") || is_set("ellipsis_mask") || is_set("shrink_axis_mask") ||
      std::ranges::any_of(steps, [](int64_t step) { return step < 1; }))
    throw NoTranslation();
  Values inputs = {call.operands[0], unmasked(call, 1, "begin_mask", 0),
                   unmasked(call, 2, "end_mask", std::numeric_limits<int32_t>::max())};
  if (!steps.empty())
    append(inputs, {call.out.ints(int_range(0, std::ssize(steps))), call.out.ints(steps)});
  return call.finish("Slice", inputs);
}

Values slice(Call call) {
  return call.finish(
      "Slice", {call.operands.at(0), call.as_int64_list(1), call.as_int64_list(2),
                call.operands.size() > 4 ? call.as_int64_list(4) : "", call.as_int64_list(3)});
}

// Version 4 takes both the sizes and the scales, and version 11 the one that counts.
Values interpolate(Call call) {
  const bool takes_both = call.layer.version == "opset4";
  const bool by_scales = call.text("shape_calculation_mode") == "scales";
  if (call.layer.version == "opset1" || !call.has_weights) throw NoTranslation();
  Attributes attributes = {
      {"mode", std::string(call.text("mode") == "nearest" ? "nearest" : "linear")}};
  if (const size_t axes = takes_both ? 3 : 2; call.operands.size() > axes)
    attributes["axes"] = call.list(axes);
  Values inputs = {call.operands.at(0), "", by_scales ? call.operands.at(takes_both ? 2 : 1) : ""};
  if (!by_scales) inputs.push_back(call.as_int64_list(1));
  return call.finish("Resize", inputs, attributes);
}

Values range(Call call) {
  if (!call.has_weights) throw NoTranslation();
  const ElementType type = call.layer.outputs.at(0).type;
  Values limits = call.operands;
  for (size_t i = 0; i < limits.size(); ++i) {
    if (call.layer.inputs[i].type != type) limits[i] = call.out.cast(limits[i], type);
  }
  return call.finish("Range", limits);
}

Values shape_of(Call call) {
  const std::string sizes = call.out.add("Shape", call.operands);
  const ElementType type = call.layer.outputs.at(0).type;
  return {type == ElementType::int64 ? sizes : call.out.cast(sizes, type)};
}

Values gather(Call call) {
  if (has(call.numbers("batch_dims"), 0) != call.layer.settings.contains("batch_dims"))
    throw NoTranslation();
  return call.finish("Gather", {call.operands.at(0), call.operands.at(1)},
                     {{"axis", call.list(2).at(0)}});
}

// The operands and the named setting mean the same in both.
LayerRule as(const std::string& op, const std::string& setting = "",
             const std::string& attribute = "") {
  return [=](Call call) {
    Attributes attributes;
    if (call.layer.settings.contains(setting))
      attributes[attribute.empty() ? setting : attribute] = call.number(setting);
    return call.finish(op, call.operands, attributes);
  };
}

// Its other operands are settings.
LayerRule of_first(const char* op) {
  return [op](Call call) { return call.finish(op, {call.operands.at(0)}); };
}

// These need only their operands or settings put another way.
auto short_rules() {
  return by_operator<LayerRule>({
      {"MVN",
       [](Call call) {
         return call.finish("LayerNormalization", {call.operands.at(0), call.out.scalar(1)});
       }},
      {"Einsum",
       [](Call call) {
         return call.finish("Einsum", call.operands,
                            {{"equation", call.layer.settings.at("equation")}});
       }},
      {"Reshape",
       [](Call call) {
         return call.finish("Reshape", {call.operands.at(0), call.as_int64_list(1)},
                            {{"allowzero", int64_t{call.flag("special_zero") ? 0 : 1}}});
       }},
      {"Transpose",
       [](Call call) {
         const Ints order = call.list(1);
         return call.finish("Transpose", {call.operands[0]},
                            order.empty() ? Attributes{} : Attributes{{"perm", order}});
       }},
      {"Split",
       [](Call call) {
         return call.finish(
             "Split", {call.operands.at(0)},
             {{"axis", call.list(1).at(0)}, {"num_outputs", call.number("num_splits")}});
       }},
      {"Pad",
       [](Call call) {
         const std::string pads = call.out.add(
             "Concat", {call.as_int64_list(1), call.as_int64_list(2)}, {{"axis", int64_t{0}}});
         return call.finish("Pad", {call.operands[0], pads});
       }},
      {"TopK",
       [](Call call) {
         return call.finish("TopK", {call.operands.at(0), call.as_int64_list(1)},
                            {{"axis", call.number("axis")}});
       }},
  });
}

auto make_rules() {
  auto rules = by_operator<LayerRule>({
      {"Convolution GroupConvolution ConvolutionBackpropData GroupConvolutionBackpropData",
       convolution},
      {"MaxPool AvgPool", pool},
      {"MatMul", matrix_product},
      {"ScaledDotProductAttention", attention},
      {"GRUSequence LSTMSequence RNNSequence", recurrent},
      {"FakeQuantize", fake_quantise},
      {"Convert", convert},
      {"Subtract Multiply", subtract_or_multiply},
      {"ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum", reduce},
      {"Broadcast", with_list("Expand")},
      {"Squeeze", with_list("Squeeze")},
      {"Unsqueeze", with_list("Unsqueeze")},
      {"Tile", with_list("Tile")},
      {"VariadicSplit", split_unevenly},
      {"StridedSlice", strided_slice},
      {"Slice", slice},
      {"Interpolate", interpolate},
      {"Range", range},
      {"ShapeOf", shape_of},
      {"Gather", gather},
      {"Concat", as("Concat", "axis")},
      {"GatherElements", as("GatherElements", "axis")},
      {"GatherND", as("GatherND", "batch_dims")},
      {"SoftMax Softmax", as("Softmax", "axis")},
      {"LogSoftmax", as("LogSoftmax", "axis")},
      {"DepthToSpace", as("DepthToSpace", "block_size", "blocksize")},
      {"SpaceToDepth", as("SpaceToDepth", "block_size", "blocksize")},
      {"HardSigmoid HSigmoid", of_first("HardSigmoid")},
      {"Swish", of_first("Swish")},
      {"LRN", of_first("LRN")},
      {"NormalizeL2", of_first("LpNormalization")},
  });
  rules.merge(short_rules());
  for (const std::string& pair : split(
           "Abs Acos Acosh Add Asin Asinh Atan Atanh BatchNormInference=BatchNormalization "
           "Ceiling=Ceil Clamp=Clip Cos Cosh CumSum Divide=Div Elu Equal Erf Exp Floor "
           "FloorMod=Mod "
           "Gelu Greater GreaterEqual=GreaterOrEqual GroupNormalization HSwish=HardSwish Identity "
           "IsInf IsNaN Less LessEqual=LessOrEqual Log LogicalAnd=And LogicalNot=Not LogicalOr=Or "
           "LogicalXor=Xor Maximum=Max Minimum=Min Mish Mod Negative=Neg NonZero Power=Pow "
           "PReLU=PRelu ReLU=Relu Round ScatterNDUpdate=ScatterND Select=Where Sigmoid Sign Sin "
           "Sinh SoftPlus=Softplus SoftSign=Softsign Sqrt Tan Tanh",
           " ")) {
    const Values names = split(pair, "=");
    rules.emplace(names.front(), as(names.back()));
  }
  return rules;
}

}  // namespace

const std::map<std::string, LayerRule, std::less<>>& layer_rules() {
  static const auto rules = make_rules();
  return rules;
}

}  // namespace infermeter::ir
