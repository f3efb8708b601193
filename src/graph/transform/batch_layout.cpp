#include "graph/transform/batch_layout.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace infermeter {

int64_t runs_per_sample(const Shape& shape, const Layout& layout) {
  return element_count(std::span(shape).first(layout.axis)) * layout.outer;
}

Shape shape_at_batch(Shape shape, const Layout& layout, int64_t own_batch, int64_t batch) {
  if (layout.extra) shape.insert(shape.begin() + static_cast<ptrdiff_t>(layout.axis), own_batch);
  int64_t& size = shape.at(layout.axis);
  size = batch < 0 ? -1 : size / own_batch * batch;
  return shape;
}

std::optional<Layout> layout_on_axis(const Shape& shape, size_t axis, int64_t runs,
                                     int64_t own_batch) {
  const int64_t before = element_count(std::span(shape).first(axis));
  if (before <= 0 || runs <= 0 || runs % before != 0) return std::nullopt;
  const int64_t outer = runs / before;
  if (shape[axis] % (outer * own_batch) != 0) return std::nullopt;
  return Layout{axis, outer};
}

std::optional<Layout> choose_layout(const Shape& shape, int64_t runs, int64_t own_batch) {
  std::vector<Layout> fits;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (const auto layout = layout_on_axis(shape, axis, runs, own_batch)) fits.push_back(*layout);
  }
  // The last axis is the one that most operators work along.
  const auto is_last = [&](const Layout& layout) { return layout.axis + 1 == shape.size(); };
  const auto is_plain = [&](const Layout& layout) { return shape[layout.axis] == own_batch; };
  if (const auto plain = std::ranges::find_if(fits, is_plain); plain != fits.end()) return *plain;
  if (own_batch == 1 && runs == 1 && shape.size() <= 1) return Layout{.extra = true};
  if (fits.size() > 1 && is_last(fits.back())) fits.pop_back();
  return fits.empty() ? std::nullopt : std::optional(fits.back());
}

Tensor assemble_samples(std::span<const Tensor> runs, const Layout& layout, int64_t own_batch,
                        std::span<const int64_t> indices) {
  const Shape shape = runs.front().shape;
  if (layout.axis + (layout.extra ? 0 : 1) > shape.size() ||
      std::ranges::any_of(runs, [&](const Tensor& run) { return run.shape != shape; })) {
    throw RunError("an output's shape changes with the data");
  }
  const int64_t before = runs_per_sample(shape, layout);
  std::vector<Tensor> views(runs.begin(), runs.end());
  for (Tensor& view : views) {
    view.shape = {before, own_batch, view.size() / std::max<int64_t>(before * own_batch, 1)};
  }
  Tensor result = take(concatenate(views, 1), 1, indices);
  result.shape = shape_at_batch(shape, layout, own_batch, std::ssize(indices));
  return result;
}

}  // namespace infermeter
