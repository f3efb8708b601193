// Operators that cut, pad or pick from a tensor.

#include "sources/paddle/rules.hpp"

namespace infermeter::paddle {
namespace {

constexpr int64_t far_end = int64_t{1} << 53;

Value slice(Call& call) {
  const Ints axes = call.ints("axes");
  std::vector<Value> inputs = {call.in(), call.list("StartsTensor StartsTensorList starts").value,
                               call.list("EndsTensor EndsTensorList ends").value,
                               call.constant(axes)};
  if (call.type() == "strided_slice")
    inputs.push_back(call.list("StridesTensor StridesTensorList strides").value);
  Value part = call.add("Slice", inputs);
  // Where older releases drop every axis, they keep one for want of tensors of rank 0.
  Ints dropped = call.ints("decrease_axis");
  const int64_t count = call.rank() - rank_of(call.out_shape());
  require(count >= 0 && count <= std::ssize(dropped));
  dropped.resize(count);
  return dropped.empty() ? part : call.add("Squeeze", {part, call.constant(dropped)});
}

Value cut(Call& call, const Value& value, int64_t axis, int64_t start, int64_t end, int64_t step) {
  return call.add("Slice", {value, call.constant(Ints{start}), call.constant(Ints{end}),
                            call.constant(Ints{axis}), call.constant(Ints{step})});
}

Value flip(Call& call) {
  Value value = call.in();
  for (const int64_t axis : call.ints("axis")) value = cut(call, value, axis, -1, -far_end, -1);
  return value;
}

Value roll(Call& call) {
  const Ints axes = call.ints("axis");
  const Ints shifts = call.ints("ShiftsTensor shifts");
  require(axes.size() == shifts.size());
  Value value = call.in();
  for (size_t i = 0; i < axes.size(); ++i) {
    const Value tail = cut(call, value, axes[i], -shifts[i], far_end, 1);
    const Value head = cut(call, value, axes[i], 0, -shifts[i], 1);
    value = call.concat({tail, head}, axes[i]);
  }
  return value;
}

// For each of ONNX's pads, its place in Paddle's list, or the place past the end for none. `pad`
// lists every axis and `pad2d` those of the image, and `pad3d` lists the image's last axis first.
Ints pad_places(const Call& call, int64_t count) {
  const int64_t first = call.type() == "pad" ? 0 : (has_channels_last(call) ? 1 : 2);
  require(count % 2 == 0 && first + count / 2 <= call.rank());
  Ints places(2 * call.rank(), count);
  for (int64_t pair = 0; pair < count / 2; ++pair) {
    const int64_t axis = first + (call.type() == "pad3d" ? count / 2 - 1 - pair : pair);
    places[axis] = 2 * pair;
    places[axis + call.rank()] = 2 * pair + 1;
  }
  return places;
}

Value pad(Call& call) {
  const IntList given = call.list("Paddings paddings");
  Ints places = pad_places(call, given.size);
  Value pads;
  if (given.fixed) {
    for (int64_t& place : places) place = place < given.size ? (*given.fixed)[place] : 0;
    pads = call.constant(places);
  } else {
    const Value listed = call.concat({given.value, call.constant(Ints{0})});
    pads = call.add("Gather", {listed, call.constant(places)});
  }
  std::string mode = call.text("mode");
  if (mode == "replicate") mode = "edge";
  if (mode == "circular") mode = "wrap";
  return call.add("Pad", {call.in(), pads}, {{"mode", mode.empty() ? "constant" : mode}});
}

Value gather(Call& call) {
  const Value index = call.in("Index");
  return call.add("Gather", {call.in(), call.rank("Index") > 1 ? call.reshape(index, {-1}) : index},
                  {{"axis", call.axis("Axis axis dim", 0)}});
}

Value long_index(Call& call) {
  return call.cast(call.in("Index"), call.in_type("Index"), ElementType::int64);
}

Value triangle(Call& call) {
  const bool lower = call.type() == "tril" || call.flag("lower");
  return call.add("Trilu", {call.in(), call.scalar("diagonal", ElementType::int64, 0)},
                  {{"upper", int64_t{!lower}}});
}

}  // namespace

Rules indexing_rules() {
  return by_operator<Rule>({
      {"slice strided_slice", slice},
      {"flip", flip},
      {"roll", roll},
      {"pad pad2d pad3d", pad},
      {"gather index_select", gather},
      {"gather_nd", [](Call& call) { return call.add("GatherND", {call.in(), long_index(call)}); }},
      {"index_sample take_along_axis",
       [](Call& call) {
         return call.add("GatherElements", {call.in(), long_index(call)},
                         {{"axis", call.axis("Axis axis", 1)}});
       }},
      {"tril triu tril_triu", triangle},
      {"where_index",
       [](Call& call) {
         return call.transpose(call.add("NonZero", {call.in("Condition")}), {1, 0});
       }},
  });
}

}  // namespace infermeter::paddle
