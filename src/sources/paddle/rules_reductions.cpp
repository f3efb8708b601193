// Reductions, and the operators that rank or search along an axis.

#include "sources/paddle/rules.hpp"

namespace infermeter::paddle {
namespace {

const std::map<std::string, std::string> reductions = {
    {"reduce_mean", "ReduceMean"}, {"reduce_sum", "ReduceSum"},   {"reduce_max", "ReduceMax"},
    {"reduce_min", "ReduceMin"},   {"reduce_prod", "ReduceProd"}, {"reduce_any", "ReduceMax"},
    {"reduce_all", "ReduceMin"},   {"mean", "ReduceMean"},        {"logsumexp", "ReduceLogSumExp"},
    {"p_norm", "ReduceL2"}};

// Before release 2.5 Paddle had no tensors of rank 0, and a lone number had the shape 1.
Value as_recorded(Call& call, const Value& value, bool is_lone) {
  const Shape& shape = call.out_shape();
  return is_lone && !shape.empty() ? call.reshape(value, Ints(shape.size(), 1)) : value;
}

Value reduce(Call& call) {
  std::string op = reductions.at(call.type());
  if (call.type() == "p_norm" && call.number("porder", 2) != 2) {
    require(call.number("porder", 2) == 1);
    op = "ReduceL1";
  }
  Ints axes = call.ints("dim axis");
  if (axes.empty() || call.rank() == 0 || call.flag("reduce_all") || call.flag("asvector"))
    axes = int_range(0, call.rank());
  const bool keeps = call.flag("keep_dim keepdim");
  const Value input = call.cast(call.in(), call.in_type(), call.out_type());
  const Value result = call.add(op, {input, call.constant(axes)}, {{"keepdims", int64_t{keeps}}});
  return as_recorded(call, result, !keeps && std::ssize(axes) == call.rank());
}

Value flattened_if_asked(Call& call) {
  return call.flag("flatten") ? call.reshape(call.in(), {-1}) : call.in();
}

Value find_extreme(Call& call) {
  const bool is_flat = call.flag("flatten");
  const bool keeps = call.flag("keepdims") && !is_flat;
  const Value index =
      call.add(call.type() == "arg_max" ? "ArgMax" : "ArgMin", {flattened_if_asked(call)},
               {{"axis", is_flat ? 0 : call.axis("axis", -1)}, {"keepdims", int64_t{keeps}}});
  return as_recorded(call, call.cast(index, ElementType::int64, call.out_type()),
                     is_flat || (!keeps && call.rank() == 1));
}

Value top(Call& call) {
  const int64_t axis = call.axis("axis", -1);
  const bool sorts = call.type() == "argsort";
  const Value count = sorts ? call.sizes(call.in(), axis, axis + 1) : call.list("K k").value;
  const bool largest = sorts ? call.flag("descending") : call.number("largest", 1) != 0;
  const auto outputs =
      call.add_many("TopK", {call.in(), count}, 2, {{"axis", axis}, {"largest", int64_t{largest}}});
  call.bind("Indices", {outputs[1]});
  return outputs[0];
}

Value running_sum(Call& call) {
  const int64_t axis = call.flag("flatten") ? 0 : call.axis("axis", -1);
  return call.add("CumSum", {call.cast(flattened_if_asked(call), call.in_type(), call.out_type()),
                             call.constant(ElementType::int64, static_cast<double>(axis))});
}

}  // namespace

Rules reduction_rules() {
  Rules rules = by_operator<Rule>({
      {"arg_max arg_min", find_extreme},
      {"argsort top_k top_k_v2", top},
      {"cumsum", running_sum},
  });
  for (const auto& entry : reductions) rules.emplace(entry.first, reduce);
  return rules;
}

}  // namespace infermeter::paddle
