#pragma once

#include <optional>

#include "base/tensor.hpp"

namespace infermeter {

/// How a stored array is cut into the samples of an input.
struct SampleFit {
  enum class Order { same, channels_to_front, channels_to_back };
  /// An image that is flat on one side, where nothing says how its channels lie.
  struct FlatImage {
    bool is_stored_flat = false;  ///< else the model takes it flat
    bool channels_first = false;  ///< on the other side
  };

  int64_t count = 0;
  Shape shape;  ///< of a sample as the model takes it
  Order order = Order::same;
  int64_t channels = 1;
  std::optional<FlatImage> flat_image{};

  /// Says how they lie on the flat side.
  void set_flat_layout(bool channels_first);
};

/// Fits an array that has elements to an input's sample shape, whose open sizes are negative. Axes
/// of size 1 may come and go, and either side may be flat; no other reshaping is done. Where there
/// are several readings, one with `count` samples comes first.
std::optional<SampleFit> fit_samples(const Shape& stored, const Shape& wanted,
                                     std::optional<int64_t> count = std::nullopt);

/// Puts the elements of stored samples into the model's order.
Tensor reorder(const Tensor& samples, const SampleFit& fit);

/// The shape without its axes of size 1.
Shape squeezed(Shape shape);
/// The same for the leading ones alone, down to `rank` axes.
Shape without_leading_ones(Shape shape, size_t rank);

}  // namespace infermeter
