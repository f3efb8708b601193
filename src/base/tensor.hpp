#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/blob.hpp"
#include "base/element_type.hpp"
#include "base/shape.hpp"

namespace infermeter {

/// A dense row-major array. Copies share the bytes, which need not be aligned.
struct Tensor {
  ElementType type = ElementType::undefined;
  Shape shape;
  Blob bytes;                        ///< little-endian elements
  std::vector<std::string> strings;  ///< the elements of a string tensor

  int64_t size() const { return element_count(shape); }
};

using TensorMap = std::map<std::string, Tensor>;

/// The bytes that the elements take; 0 for strings.
int64_t byte_size(ElementType type, const Shape& shape);

/// A numeric tensor whose elements are `value(0)`, `value(1)`, ..., clamped to an integer type.
Tensor make_tensor(ElementType type, Shape shape, const std::function<double(int64_t)>& value);
Tensor make_float_tensor(Shape shape, std::span<const float> values);
/// A numeric tensor from integers, which stay exact in 64 bits.
Tensor make_int_tensor(ElementType type, Shape shape, std::span<const int64_t> values);
/// A one-dimensional int64 tensor, as operators take shapes and axes.
Tensor make_int_list(const std::vector<int64_t>& values);

/// Elements of a numeric tensor, by flat index.
double value_at(const Tensor& tensor, int64_t index);
int64_t int_at(const Tensor& tensor, int64_t index);
std::vector<int64_t> to_ints(const Tensor& tensor);

/// Whether both have the same type, shape and elements, bit for bit.
bool identical(const Tensor& a, const Tensor& b);

/// The slices of `tensor` at `indices` along an axis. Its elements must be whole bytes or strings.
Tensor take(const Tensor& tensor, size_t axis, std::span<const int64_t> indices);
/// Joins tensors along an axis. Throws RunError unless their types and other sizes agree.
Tensor concatenate(std::span<const Tensor> parts, size_t axis);

}  // namespace infermeter
