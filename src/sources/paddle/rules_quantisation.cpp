// Paddle has had three ways to mark a quantised operator. All become pairs of QuantizeLinear and
// DequantizeLinear. The scales are in the weights file, so each is 1 here.

#include "sources/paddle/rules.hpp"

namespace infermeter::paddle {
namespace {

bool is_eight_bit(const Call& call) { return call.number("bit_length", 8) <= 8; }

Value convert(Call& call, const std::string& op, const Value& value, ElementType real) {
  Value result = call.add(op, {value, call.constant(real, 1), call.constant(ElementType::int8, 0)});
  if (op == "DequantizeLinear") call.draft().dequantised.insert(result);
  return result;
}

// A weight is stored as int8, or as floats that hold whole numbers.
Value round_trip(Call& call, const Value& value, ElementType type) {
  if (call.draft().dequantised.contains(value)) return value;
  if (type == ElementType::int8)
    return convert(call, "DequantizeLinear", value, ElementType::float32);
  return convert(call, "DequantizeLinear", convert(call, "QuantizeLinear", value, type), type);
}

Value quantise(Call& call) {
  return is_eight_bit(call) ? round_trip(call, call.in(), call.in_type()) : call.in();
}

Value quantise_to_integers(Call& call) {
  Value result = quantise(call);
  if (is_eight_bit(call)) call.draft().integer_valued.insert(result);
  return result;
}

// After a product it only rescales, which an integer kernel does as part of its work.
Value dequantise(Call& call) {
  return call.draft().stand_ins.contains(call.in()) ? quantise(call) : call.in();
}

bool is_marked(const Call& call) {
  if (call.flag("skip_quant") || !is_eight_bit(call)) return false;
  const std::string scheme = call.text("quantization_type");
  // The `post_weight` schemes only make the file smaller, and are computed in floating point.
  return call.flag("enable_int8") || (!scheme.empty() && !scheme.starts_with("post_weight")) ||
         (!call.numbers("Input_scale X_scale input_scale").empty() &&
          !call.numbers("weight_scale").empty());
}

}  // namespace

std::pair<Value, Value> factors(Call& call, std::string_view activation, std::string_view weight) {
  const Value first = call.in(activation);
  const Value second = call.in(weight);
  if (is_marked(call) || call.draft().integer_valued.contains(first)) {
    return {round_trip(call, first, call.in_type(activation)),
            round_trip(call, second, call.in_type(weight))};
  }
  const bool is_packed = call.in_type(weight) == ElementType::int8 &&
                         call.draft().stand_ins.contains(second) &&
                         is_floating(call.in_type(activation));
  return {first,
          is_packed ? call.cast(second, ElementType::int8, call.in_type(activation)) : second};
}

Rules quantisation_rules() {
  return by_operator<Rule>({
      {"quantize_linear dequantize_linear fake_quantize_dequantize_abs_max "
       "fake_quantize_dequantize_moving_average_abs_max "
       "fake_channel_wise_quantize_dequantize_abs_max",
       [](Call& call) { return call.flag("only_observer") ? call.in() : quantise(call); }},
      {"fake_quantize_abs_max fake_quantize_range_abs_max fake_quantize_moving_average_abs_max "
       "fake_channel_wise_quantize_abs_max",
       quantise_to_integers},
      {"fake_dequantize_max_abs fake_channel_wise_dequantize_max_abs dequantize_abs_max",
       dequantise},
      {"moving_average_abs_max_scale", [](Call& call) { return call.in(); }},
  });
}

}  // namespace infermeter::paddle
