// Activations, arithmetic and comparisons.

#include <algorithm>
#include <cctype>
#include <limits>

#include "sources/paddle/rules.hpp"

namespace infermeter::paddle {
namespace {

// ONNX spells these with capitals in place of the underscores.
constexpr std::string_view namesakes =
    "abs acos asin atan ceil celu cos cosh elu erf exp floor gelu hard_sigmoid hard_swish "
    "leaky_relu log mish reciprocal relu round selu sigmoid sign sin sinh softplus softsign sqrt "
    "tan tanh thresholded_relu";

const auto unary_operators = [] {
  auto table = by_operator<std::string>({{"bitwise_not logical_not", "Not"},
                                         {"isinf isinf_v2", "IsInf"},
                                         {"isnan isnan_v2", "IsNaN"}});
  for (const std::string& type : split(namesakes, " ")) {
    for (const std::string& word : split(type, "_"))
      table[type] += static_cast<char>(std::toupper(word.front())) + word.substr(1);
  }
  return table;
}();

const auto binary_operators = by_operator<std::string>({
    {"elementwise_add fusion_elementwise_add_activation", "Add"},
    {"elementwise_sub fusion_elementwise_sub_activation", "Sub"},
    {"elementwise_mul fusion_elementwise_mul_activation", "Mul"},
    {"elementwise_div elementwise_floordiv", "Div"},
    {"elementwise_mod", "Mod"},
    {"elementwise_pow", "Pow"},
    {"elementwise_max", "Max"},
    {"elementwise_min", "Min"},
    {"equal not_equal", "Equal"},
    {"less_than", "Less"},
    {"less_equal", "LessOrEqual"},
    {"greater_than", "Greater"},
    {"greater_equal", "GreaterOrEqual"},
    {"bitwise_and logical_and", "And"},
    {"bitwise_or logical_or", "Or"},
    {"bitwise_xor logical_xor", "Xor"},
});

std::string for_type(const Call& call, const std::string& op) {
  const bool on_bits = call.type().starts_with("bitwise") && call.in_type() != ElementType::boolean;
  return on_bits ? "Bitwise" + op : op;
}

Value activate(Call& call, const std::string& type, const Value& x) {
  const auto setting = [&](std::string_view names, double otherwise) {
    return static_cast<float>(call.number(names, otherwise));
  };
  if (type == "relu6") {
    return call.add("Clip", {x, call.constant(call.out_type(), 0),
                             call.constant(call.out_type(), setting("threshold", 6))});
  }
  if (type == "swish" || type == "silu") return call.add("Mul", {x, call.add("Sigmoid", {x})});
  Attributes attributes;
  if (type == "leaky_relu") attributes["alpha"] = setting("alpha negative_slope", 0.02);
  if (type == "elu" || type == "celu") attributes["alpha"] = setting("alpha", 1);
  if (type == "gelu" && call.flag("approximate")) attributes["approximate"] = std::string("tanh");
  if (type == "hard_sigmoid")
    attributes = {{"alpha", setting("slope", 0.2)}, {"beta", setting("offset", 0.5)}};
  return call.add(for_type(call, unary_operators.at(type)), {x}, attributes);
}

Value unary(Call& call) { return activate(call, call.type(), call.in()); }

// The operand of lower rank lines up with the other from `axis`, where in ONNX it is from the end.
Value binary(Call& call) {
  const ElementType type =
      call.out_type() == ElementType::boolean ? call.in_type() : call.out_type();
  Value x = call.cast(call.in("X"), call.in_type("X"), type);
  Value y = call.cast(call.in("Y"), call.in_type("Y"), type);
  const int64_t low = std::min(call.rank("X"), call.rank("Y"));
  const int64_t high = std::max(call.rank("X"), call.rank("Y"));
  if (const int64_t axis = call.integer("axis", -1); axis >= 0 && low > 0) {
    Value& smaller = call.rank("Y") == low ? y : x;
    smaller = call.unsqueeze(smaller, int_range(low, high - axis));
  }
  const std::string& op = binary_operators.at(call.type());
  Attributes attributes;
  if (op == "Mod" && is_floating(type)) attributes["fmod"] = int64_t{1};
  const Value result = call.add(for_type(call, op), {x, y}, attributes);
  if (call.type() == "not_equal") return call.add("Not", {result});
  if (call.type().ends_with("floordiv") && is_floating(type)) return call.add("Floor", {result});
  return fused_activation(call, result);
}

Value scale(Call& call) {
  constexpr std::string_view factor = "ScaleTensor scale";
  Value value = call.in();
  const auto shift = [&] {
    if (call.flag("bias")) value = call.add("Add", {value, call.scalar("bias", call.in_type(), 0)});
  };
  const bool shifts_last = call.number("bias_after_scale", 1) != 0;
  if (!shifts_last) shift();
  if (!call.is_constant(factor) || call.number(factor, 1) != 1)
    value = call.add("Mul", {value, call.scalar(factor, call.in_type(), 1)});
  if (shifts_last) shift();
  return value;
}

Value clip(Call& call) {
  constexpr double most = std::numeric_limits<float>::max();
  return call.add("Clip", {call.in(), call.scalar("Min min t_min", call.in_type(), -most),
                           call.scalar("Max max t_max", call.in_type(), most)});
}

Value parametric_relu(Call& call) {
  const bool by_channel =
      call.text("mode") == "channel" && call.rank("Alpha") == 1 && !has_channels_last(call);
  const Ints axes = int_range(1, by_channel ? call.rank() - 1 : 1);
  return call.add("PRelu", {call.in(), call.unsqueeze(call.in("Alpha"), axes)});
}

// The older of its two forms scales at inference, and not in training.
Value dropout(Call& call) {
  if (call.text("dropout_implementation mode") == "upscale_in_train")
    return call.add("Dropout", {call.in()});
  const double kept = 1 - call.number("dropout_prob p", 0.5);
  return call.add("Mul", {call.in(), call.constant(call.in_type(), kept)});
}

}  // namespace

Value fused_activation(Call& call, const Value& value) {
  std::string type = call.text("act_type activation_type fuse_activation");
  if (type.empty() && call.flag("fuse_relu")) type = "relu";
  return type.empty() || type == "identity" ? value : activate(call, type, value);
}

Rules elementwise_rules() {
  Rules rules = by_operator<Rule>({
      {"relu6 silu swish", unary},
      {"scale", scale},
      {"clip brelu", clip},
      {"prelu", parametric_relu},
      {"dropout", dropout},
      {"rsqrt", [](Call& call) { return call.add("Reciprocal", {call.add("Sqrt", {call.in()})}); }},
      {"square", [](Call& call) { return call.add("Mul", {call.in(), call.in()}); }},
      {"pow",
       [](Call& call) {
         return call.add("Pow",
                         {call.in(), call.scalar("FactorTensor factor y", call.in_type(), 1)});
       }},
      {"sum", [](Call& call) { return call.add("Sum", call.all("X")); }},
      {"where",
       [](Call& call) {
         return call.add("Where", {call.in("Condition"), call.in("X"), call.in("Y")});
       }},
      {"cast", [](Call& call) { return call.cast(call.in(), call.in_type(), call.out_type()); }},
      {"assign assign_out share_data memcpy memcpy_d2h memcpy_h2d",
       [](Call& call) { return call.in(); }},
  });
  for (const auto& entry : unary_operators) rules.emplace(entry.first, unary);
  for (const auto& entry : binary_operators) rules.emplace(entry.first, binary);
  return rules;
}

}  // namespace infermeter::paddle
