// Operators that reshape, join, part or repeat tensors.

#include <algorithm>

#include "base/lists.hpp"
#include "sources/paddle/rules.hpp"

namespace infermeter::paddle {
namespace {

Value reshape(Call& call) {
  const IntList target = call.list("ShapeTensor Shape shape");
  return target.fixed ? call.reshape(call.in(), *target.fixed)
                      : call.add("Reshape", {call.in(), target.value});
}

Value flatten(Call& call) {
  if (call.rank() == 0) return call.reshape(call.in(), {1});
  const int64_t start = call.axis("start_axis", 1);
  const int64_t stop = call.axis("stop_axis", -1) + 1;
  if (start == 1 && stop == call.rank()) return call.add("Flatten", {call.in()});
  Ints head(start);
  head.push_back(-1);
  if (stop == call.rank()) return call.reshape(call.in(), head);
  const Value tail = call.sizes(call.in(), stop, call.rank());
  return call.add("Reshape", {call.in(), call.concat({call.constant(head), tail})});
}

// Paddle passes over an axis whose size is not 1, and the recorded rank shows whether it did.
Value squeeze(Call& call) {
  Ints axes = call.ints("axes");
  if (axes.empty()) axes = int_range(0, call.rank());
  for (int64_t& axis : axes) axis = static_cast<int64_t>(normalise_axis(axis, call.shape().size()));
  const int64_t dropped = call.rank() - rank_of(call.out_shape());
  if (std::ssize(axes) != dropped)
    std::erase_if(axes, [&](int64_t axis) { return call.shape()[axis] != 1; });
  require(std::ssize(axes) >= dropped);
  axes.resize(std::max<int64_t>(dropped, 0));
  return axes.empty() ? call.in() : call.add("Squeeze", {call.in(), call.constant(axes)});
}

// Paddle inserts the axes one after another, where ONNX takes their final places.
Value unsqueeze(Call& call) {
  Ints places;
  for (const int64_t axis : call.ints("AxesTensor AxesTensorList axes")) {
    const auto place =
        static_cast<int64_t>(normalise_axis(axis, call.shape().size() + places.size() + 1));
    for (int64_t& earlier : places) earlier += earlier >= place ? 1 : 0;
    places.push_back(place);
  }
  std::ranges::sort(places);
  return call.unsqueeze(call.in(), places);
}

Value stack(Call& call) {
  const auto axis =
      static_cast<int64_t>(normalise_axis(call.integer("axis", 0), call.shape().size() + 1));
  std::vector<Value> parts = call.all("X");
  for (Value& part : parts) part = call.unsqueeze(part, {axis});
  return call.concat(parts, axis);
}

// One section can be -1, for whatever the others leave.
Value section_sizes(Call& call, const IntList& sections, int64_t axis) {
  if (!sections.fixed || is_known(*sections.fixed)) return sections.value;
  Ints sizes = *sections.fixed;
  require(sizes.size() < 1024 && std::ranges::count(sizes, -1) == 1);
  Ints is_rest(sizes.size());
  int64_t others = 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    require(sizes[i] >= -1);
    is_rest[i] = sizes[i] < 0 ? 1 : 0;
    others += std::max<int64_t>(sizes[i], 0);
  }
  std::ranges::replace(sizes, -1, -others);
  const Value whole = call.sizes(call.in(), axis, axis + 1);
  return call.add("Add", {call.add("Mul", {whole, call.constant(is_rest)}), call.constant(sizes)});
}

Value split_up(Call& call) {
  const int64_t axis = call.axis("AxisTensor axis", 0);
  const size_t count = call.results().size();
  const IntList sections = call.list("SectionsTensorList sections");
  std::vector<Value> inputs = {call.in()};
  Attributes attributes = {{"axis", axis}};
  if (sections.size > 0) inputs.push_back(section_sizes(call, sections, axis));
  if (sections.size == 0) attributes["num_outputs"] = static_cast<int64_t>(count);
  std::vector<Value> parts = call.add_many("Split", inputs, count, attributes);
  if (call.type() != "split" && rank_of(call.out_shape()) < call.rank()) {
    for (Value& part : parts) part = call.add("Squeeze", {part, call.constant(Ints{axis})});
  }
  call.bind(main_output, parts);
  return "";
}

Value tile(Call& call) {
  const IntList times = call.list(
      "RepeatTimes repeat_times_tensor repeat_times ExpandTimes expand_times_tensor expand_times");
  const int64_t missing = call.rank() - times.size;
  const Value repeats =
      missing > 0 ? call.concat({call.constant(Ints(missing, 1)), times.value}) : times.value;
  return call.add("Tile", {call.unsqueeze(call.in(), int_range(0, -missing)), repeats});
}

// Paddle keeps a size for -1, as ONNX does for 1.
Value expand(Call& call) {
  const IntList target = call.list("Shape expand_shapes_tensor shape target_shape");
  if (!target.fixed) return call.add("Expand", {call.in(), call.add("Abs", {target.value})});
  Ints sizes = *target.fixed;
  std::ranges::replace(sizes, -1, 1);
  return call.add("Expand", {call.in(), call.constant(sizes)});
}

Value expand_as(Call& call) {
  if (!call.has("Y target_tensor")) return expand(call);
  return call.add("Expand", {call.in(), call.add("Shape", {call.in("Y target_tensor")})});
}

Value meshgrid(Call& call) {
  std::vector<Value> grids = call.all("X");
  require(grids.size() <= max_rank);
  const auto length = [&](const Value& line) { return call.add("Shape", {line}); };
  const Value shape = call.concat(map_list(grids, length));
  for (size_t axis = 0; axis < grids.size(); ++axis) {
    Ints along(grids.size(), 1);
    along[axis] = -1;
    grids[axis] = call.add("Expand", {call.reshape(grids[axis], along), shape});
  }
  call.bind(main_output, grids);
  return "";
}

}  // namespace

Rules layout_rules() {
  return by_operator<Rule>({
      {"reshape reshape2", reshape},
      {"flatten_contiguous_range", flatten},
      {"flatten flatten2",
       [](Call& call) {
         return call.add("Flatten", {call.in()}, {{"axis", call.integer("axis", 1)}});
       }},
      {"squeeze squeeze2", squeeze},
      {"unsqueeze unsqueeze2", unsqueeze},
      {"transpose transpose2",
       [](Call& call) {
         Ints order = call.ints("axis perm");
         require(std::ssize(order) == call.rank());
         for (int64_t& axis : order) axis += axis < 0 ? call.rank() : 0;
         return call.transpose(call.in(), order);
       }},
      {"concat",
       [](Call& call) { return call.concat(call.all("X"), call.axis("AxisTensor axis", 0)); }},
      {"stack", stack},
      {"split unbind unstack", split_up},
      {"expand tile", tile},
      {"expand_v2", expand},
      {"expand_as expand_as_v2", expand_as},
      {"meshgrid", meshgrid},
  });
}

}  // namespace infermeter::paddle
