#include "predict/imports/slim_model.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "graph/core/operators.hpp"
#include "graph/core/tensor_ops.hpp"

namespace infermeter {
namespace {

// Its methods throw std::exception for whatever the key lacks.
struct Draft {
  const SlimKey& key;
  SizedModel sized{};
  Node node{};

  int64_t whole(const std::string& field) const { return std::llround(key.number(field).value()); }
  // A batch that is unknown was 1 when the row was timed.
  static Shape known(Shape shape) {
    if (!shape.empty() && shape[0] < 0) shape[0] = 1;
    if (!is_known(shape)) throw UnsupportedError("a size is unknown");
    return shape;
  }
  Shape in() const { return known(key.inputs.at(0)); }
  Shape out() const { return known(key.output.value_or(key.inputs.at(0))); }

  void operand(const Shape& shape, bool is_weight) {
    const std::string& name = node.inputs.emplace_back("in" + std::to_string(node.inputs.size()));
    sized.facts.set(name, {ElementType::float32, known(shape)});
    if (is_weight)
      sized.model.graph.weights[name] = hollow_tensor(ElementType::float32, known(shape));
  }
  void result(const Shape& shape) {
    sized.facts.set(node.outputs.emplace_back("out" + std::to_string(node.outputs.size())),
                    {ElementType::float32, shape});
  }
  void set_window() {
    node.attributes["strides"] = Shape(2, whole("stride"));
    node.attributes["pads"] = Shape(4, whole("pad"));
  }
};

void unary(Draft& d) {
  d.operand(d.in(), false);
  d.result(d.out());
}

void convolution(Draft& d) {
  unary(d);
  d.operand(d.key.weight.value(), true);
  d.set_window();
  d.node.attributes["group"] = d.whole("group");
  d.node.attributes["dilations"] = Shape(2, d.whole("dilation"));
}

void pool(Draft& d) {
  unary(d);
  const bool is_max = d.key.fields.at("type") == "max";
  if (d.whole("flag_global") != 0 || element_count(d.out()) == d.in().at(0) * d.in().at(1)) {
    d.node.op = is_max ? "GlobalMaxPool" : "GlobalAveragePool";
    return;
  }
  d.node.op = is_max ? "MaxPool" : "AveragePool";
  d.set_window();
  d.node.attributes["kernel_shape"] = Shape(2, d.whole("kernel"));
}

void product(Draft& d) {
  const Shape second = d.key.weight ? *d.key.weight : d.key.inputs.at(1);
  // `fc` flattens its input by itself.
  const bool flattens = d.key.weight && d.in().back() != second.at(0);
  d.operand(
      flattens ? Shape{element_count(d.in()) / std::max<int64_t>(second[0], 1), second[0]} : d.in(),
      false);
  d.operand(second, second.size() == 2);
  d.result(d.out());
}

// Paddle lines a shorter operand up from `axis`, where ONNX does so from the end.
void binary(Draft& d) {
  unary(d);
  Shape other = d.key.inputs.at(1);
  const bool is_constant = other.size() < d.in().size();
  const int64_t axis = std::llround(d.key.number("axis").value_or(-1));
  if (is_constant && axis >= 0 && axis + rank_of(other) < rank_of(d.in())) {
    other.resize(d.in().size() - axis, 1);
  }
  d.operand(other, is_constant);
}

void scale(Draft& d) {
  unary(d);
  d.operand({}, true);
}

void along_axis(Draft& d) {
  unary(d);
  d.node.attributes["axis"] = std::int64_t{std::llround(d.key.number("axis").value_or(-1))};
}

void concat(Draft& d) {
  for (const Shape& part : d.key.inputs) d.operand(part, false);
  d.result(Draft::known(d.key.output.value()));
}

void split_parts(Draft& d) {
  Shape part = d.in();
  d.operand(part, false);
  if (!d.key.fields.contains("sections")) throw UnsupportedError("the parts are unknown");
  for (const double size : d.key.numbers("sections")) {
    part[normalise_axis(d.whole("axis"), part.size())] = std::llround(size);
    d.result(Draft::known(part));
  }
}

void shuffle(Draft& d) {
  const Shape in = d.in();
  const int64_t groups = std::max<int64_t>(d.whole("group"), 1);
  d.operand({in.at(0), groups, in.at(1) / groups, in.at(2), in.at(3)}, false);
  d.result({in[0], in[1] / groups, groups, in[2], in[3]});
  d.node.attributes["perm"] = Shape{0, 2, 1, 3, 4};
}

void transposition(Draft& d) {
  unary(d);
  Shape order;
  for (const double axis : d.key.numbers("axis")) order.push_back(std::llround(axis));
  if (!order.empty()) d.node.attributes["perm"] = order;
}

void linear_resize(Draft& d) {
  unary(d);
  d.node.attributes["mode"] = "linear";
}

struct Form {
  std::string_view op;
  void (*fill)(Draft&);
};

const auto forms = by_operator<Form>({
    {"conv2d depthwise_conv2d", {"Conv", convolution}},
    {"conv2d_transpose depthwise_conv2d_transpose", {"ConvTranspose", convolution}},
    {"pool2d", {"", pool}},
    {"fc matmul matmul_v2", {"MatMul", product}},
    {"elementwise_add elementwise_sub fusion_elementwise_add_activation", {"Add", binary}},
    {"elementwise_mul", {"Mul", binary}},
    {"elementwise_div", {"Div", binary}},
    {"scale", {"Mul", scale}},
    {"concat", {"Concat", concat}},
    {"split", {"Split", split_parts}},
    {"shuffle_channel", {"Transpose", shuffle}},
    {"transpose transpose2", {"Transpose", transposition}},
    {"bilinear_interp bilinear_interp_v2", {"Resize", linear_resize}},
    {"nearest_interp nearest_interp_v2", {"Resize", unary}},
    {"softmax", {"Softmax", along_axis}},
    {"layer_norm", {"LayerNormalization", unary}},
    {"batch_norm", {"BatchNormalization", unary}},
    {"instance_norm", {"InstanceNormalization", unary}},
    {"reduce_mean", {"ReduceMean", unary}},
    {"pad2d pad3d", {"Pad", unary}},
    {"relu", {"Relu", unary}},
    {"clip relu6", {"Clip", unary}},
    {"leaky_relu", {"LeakyRelu", unary}},
    {"prelu", {"PRelu", unary}},
    {"sigmoid", {"Sigmoid", unary}},
    {"hard_sigmoid", {"HardSigmoid", unary}},
    {"hard_swish", {"HardSwish", unary}},
    {"silu swish", {"Swish", unary}},
    {"gelu", {"Gelu", unary}},
    {"tanh", {"Tanh", unary}},
    {"exp", {"Exp", unary}},
    {"floor", {"Floor", unary}},
});

}  // namespace

std::optional<SizedModel> model_of(const SlimKey& key) {
  const auto form = forms.find(key.type);
  if (form == forms.end()) return std::nullopt;
  Draft draft{key};
  draft.node.op = form->second.op;
  try {
    form->second.fill(draft);
  } catch (const std::exception&) {
    return std::nullopt;
  }
  draft.sized.model.graph.nodes = {std::move(draft.node)};
  return std::move(draft.sized);
}

FusionRules paddle_lite_rules() {
  FusionRules rules = usual_fusion_rules();
  rules.insert({{"absorbed activation sole product fp32 v0 LeakyRelu", true},
                {"absorbed activation sole product int8 v0 LeakyRelu", true},
                {"absorbed clamp sole other fp32 v0 Relu bare plain Add", true},
                {"absorbed quantise", true},
                {"absorbed DequantizeLinear", true}});
  return rules;
}

}  // namespace infermeter
