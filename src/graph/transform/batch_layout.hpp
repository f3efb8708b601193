#pragma once

#include <optional>
#include <span>

#include "base/tensor.hpp"

namespace infermeter {

/// Where the samples lie in a batched tensor. Shapes here are those of the original model.
///
/// An axis of size `outer * batch * inner` holds them in the middle, which covers a plain batch
/// axis and one that a Reshape has merged with its neighbours. A tensor that has lost its batch
/// axis gets an extra one.
struct Layout {
  size_t axis = 0;
  int64_t outer = 1;
  bool extra = false;  ///< a new axis, inserted before `axis`

  auto operator<=>(const Layout&) const = default;
};

/// How many runs of elements each sample has. Two layouts that agree in this have the same bytes.
int64_t runs_per_sample(const Shape& shape, const Layout& layout);

/// The shape at another batch; a `batch` of -1 leaves that axis open.
Shape shape_at_batch(Shape shape, const Layout& layout, int64_t own_batch, int64_t batch);

/// The layout on `axis` that has `runs` runs per sample, if there is one.
std::optional<Layout> layout_on_axis(const Shape& shape, size_t axis, int64_t runs,
                                     int64_t own_batch);
/// The same on whichever axis is likeliest to suit the operators that follow.
std::optional<Layout> choose_layout(const Shape& shape, int64_t runs, int64_t own_batch);

/// What the rewritten model should give, from `runs` of the original on consecutive samples: the
/// samples at `indices`, laid out as `layout` says.
Tensor assemble_samples(std::span<const Tensor> runs, const Layout& layout, int64_t own_batch,
                        std::span<const int64_t> indices);

}  // namespace infermeter
