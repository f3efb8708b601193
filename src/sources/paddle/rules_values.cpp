// Operators that make a tensor from constants and shapes.

#include "sources/paddle/rules.hpp"

namespace infermeter::paddle {
namespace {

constexpr std::string_view shape_names = "ShapeTensor ShapeTensorList shape";

// `str_value` holds what a float cannot.
double fill_value(const Call& call) {
  const auto exact = call.has("ValueTensor") ? std::nullopt : parse_double(call.text("str_value"));
  return exact ? *exact : call.number("ValueTensor value", 0);
}

Value fill(Call& call, const Value& shape) {
  if (!call.is_constant("ValueTensor value"))
    return call.add("Expand", {call.scalar("ValueTensor value", call.out_type(), 0), shape});
  return call.add("ConstantOfShape", {shape},
                  {{"value", filled(call.out_type(), {1}, fill_value(call))}});
}

Value fill_constant(Call& call) {
  const IntList shape = call.list(shape_names);
  if (!shape.fixed || !is_known(*shape.fixed) || element_count(*shape.fixed) > int64_t{max_rank} ||
      !call.is_constant("ValueTensor value")) {
    return fill(call, shape.value);
  }
  return call.constant(filled(call.out_type(), *shape.fixed, fill_value(call)));
}

Value fill_like_batch(Call& call) {
  const Ints shape = call.ints("shape");
  const int64_t from = call.axis("input_dim_idx", 0);
  const auto to = shape.begin() + static_cast<int64_t>(normalise_axis(
                                      call.integer("output_dim_idx", 0), shape.size()));
  return fill(call, call.concat({call.constant(Ints(shape.begin(), to)),
                                 call.sizes(call.in(), from, from + 1),
                                 call.constant(Ints(to + 1, shape.end()))}));
}

Value assign_value(Call& call) {
  const std::vector<double> values =
      call.numbers("values value fp32_values fp64_values int32_values int64_values bool_values");
  require(element_count(call.out_shape()) == std::ssize(values));
  return call.constant(
      make_tensor(call.out_type(), call.out_shape(), [&](int64_t i) { return values[i]; }));
}

Value range(Call& call) {
  const ElementType type = call.out_type();
  require(!call.is_constant("Step") || call.number("Step", 1) != 0);
  return call.add("Range", {call.scalar("Start", type, 0), call.scalar("End", type, 0),
                            call.scalar("Step", type, 1)});
}

Value draw(Call& call) {
  const Value like = fill(call, call.list(shape_names).value);
  return call.add(call.type() == "uniform_random" ? "RandomUniformLike" : "RandomNormalLike",
                  {like});
}

}  // namespace

Rules value_rules() {
  return by_operator<Rule>({
      {"fill_constant full_with_tensor", fill_constant},
      {"fill_any_like fill_zeros_like",
       [](Call& call) { return fill(call, call.add("Shape", {call.in()})); }},
      {"fill_constant_batch_size_like", fill_like_batch},
      {"assign_value", assign_value},
      {"range", range},
      {"uniform_random gaussian_random", draw},
      {"shape",
       [](Call& call) {
         return call.cast(call.add("Shape", {call.in()}), ElementType::int64, call.out_type());
       }},
      {"size",
       [](Call& call) {
         const Value count = call.add("Size", {call.in()});
         return call.unsqueeze(count, int_range(0, rank_of(call.out_shape())));
       }},
  });
}

}  // namespace infermeter::paddle
