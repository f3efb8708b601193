#include "graph/transform/batch_graph.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {

BatchGraph::BatchGraph(Appender out, int64_t opset, const Facts& facts, int64_t own_batch,
                       int64_t batch)
    : Appender(std::move(out)),
      facts_(facts),
      opset_(opset),
      own_batch_(own_batch),
      batch_(batch) {}

const Shape& BatchGraph::shape(const std::string& name) const {
  if (!facts_[name].has_known_shape())
    throw UnsupportedError("the shape of " + quote(name) + " is unknown");
  return *facts_[name].shape;
}

void BatchGraph::mark_input(const std::string& name, size_t axis) {
  values_[name] = {name, {axis}};
  if (!first_input_) first_input_ = values_[name];
}

std::string BatchGraph::in_layout(const std::string& name, const Layout& layout, size_t pad) {
  if (is_batched(name) && values_[name].layout == layout && pad == 0) return values_[name].name;
  std::string& presented = presented_[{name, layout, pad}];
  if (!presented.empty()) return presented;
  const std::string bytes = is_batched(name)
                                ? move_samples(values_[name].name, shape(name),
                                               runs_per_sample(shape(name), values_[name].layout),
                                               runs_per_sample(shape(name), layout))
                                : repeat(name, layout);
  Shape sizes = target(shape(name), layout);
  sizes.insert(sizes.begin() + 1, pad, 1);
  return presented = add("Reshape", {bytes, ints(sizes)});
}

// Gives the elements in the order that the other layout has them, under some shape.
std::string BatchGraph::move_samples(const std::string& value, const Shape& shape,
                                     int64_t from_runs, int64_t to_runs) {
  if (from_runs == to_runs || element_count(shape) == 0) return value;
  const int64_t fewer = std::min(from_runs, to_runs);
  const int64_t more = std::max(from_runs, to_runs);
  if (more % fewer != 0)
    return move_samples(move_samples(value, shape, from_runs, 1), shape, 1, to_runs);
  Shape view = {fewer, batch_, more / fewer, element_count(shape) / more};
  if (from_runs == more) std::swap(view[1], view[2]);
  ++transposes_;
  return add("Transpose", {add("Reshape", {value, ints(view)})}, {{"perm", Shape{0, 2, 1, 3}}});
}

// Exporters bake the batch into constants such as a zero state. The first sample's part serves all.
std::string BatchGraph::repeat(const std::string& name, const Layout& layout) {
  const int64_t runs = runs_per_sample(shape(name), layout);
  const std::string view = add("Reshape", {name, ints({runs, own_batch_, -1})});
  const std::string zeros =
      batch_ < 0 ? add("Tile", {ints({0}), batch_size()}) : ints(Shape(batch_, 0));
  return add("Gather", {view, zeros}, {{"axis", int64_t{1}}});
}

// Callers should find their samples along an axis of their own.
Layout BatchGraph::output_layout(const std::string& name, const Layout& made) const {
  const Shape& sizes = shape(name);
  if (own_batch_ == 1 && output_axes_.contains(name)) return {output_axes_.at(name)};
  if (own_batch_ > 1 || (!made.extra && sizes[made.axis] == 1)) return made;
  const auto plain = std::ranges::find(sizes, 1);
  const auto same_bytes = choose_layout(sizes, runs_per_sample(sizes, made), 1);
  if (same_bytes && !same_bytes->extra && sizes[same_bytes->axis] == 1) return *same_bytes;
  if (plain == sizes.end() || (made.extra && made.axis == 0)) return {.extra = true};
  return {static_cast<size_t>(plain - sizes.begin())};
}

void BatchGraph::emit(Node node, const std::vector<Layout>& layouts) {
  std::vector<std::pair<std::string, Layout>> to_present;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const std::string name = node.outputs[i];
    if (name.empty()) continue;
    const bool is_output = has(graph.outputs, name, &ValueInfo::name);
    if (is_output && output_layout(name, layouts.at(i)) != layouts[i]) {
      node.outputs[i] = fresh("output");
      moved_outputs_ += output_axes_.contains(name) ? 1 : 0;
      to_present.emplace_back(name, output_layout(name, layouts[i]));
    }
    values_[name] = {node.outputs[i], layouts.at(i)};
  }
  append(std::move(node));
  for (const auto& [name, layout] : to_present) {
    append({"Identity", {in_layout(name, layout)}, {name}});
    values_[name] = {name, layout};
  }
}

Shape BatchGraph::target(const Shape& shape, const Layout& layout) const {
  return shape_at_batch(shape, layout, own_batch_, batch_);
}

std::string BatchGraph::sizes_operand(Shape sizes, size_t axis) {
  if (batch_ > 0) return ints(target(sizes, {axis}));
  Shape per_sample(sizes.size(), 0);
  per_sample[axis] = std::exchange(sizes[axis], 0) / own_batch_;
  return add("Add", {ints(sizes), add("Mul", {ints(per_sample), batch_size()})});
}

std::string BatchGraph::batch_size() {
  if (batch_size_.empty()) {
    const auto axis = static_cast<int64_t>(first_input_.value().layout.axis);
    batch_size_ = add("Gather", {add("Shape", {first_input_->name}), ints({axis})});
  }
  return batch_size_;
}

}  // namespace infermeter
