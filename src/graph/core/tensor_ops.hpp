#pragma once

#include <vector>

#include "base/tensor.hpp"

namespace infermeter {

// A hollow tensor has a type and a shape, reads as zeros and takes no memory. Code that would walk
// through all of a large weight hands a hollow one on instead, so work on shapes alone stays quick.

/// Throws UnsupportedError for one of more than 16 GB.
Tensor hollow_tensor(ElementType type, Shape shape);
bool is_hollow(const Tensor& tensor);

// Operations on numeric tensors, for rewriting weights. A hollow operand gives a hollow result.

/// `first`, `first + 1`, ... up to but not including `end`.
std::vector<int64_t> int_range(int64_t first, int64_t end);
Tensor filled(ElementType type, Shape shape, double value);
Tensor with_type(const Tensor& tensor, ElementType type);
/// Reorders the axes. An empty order reverses them.
Tensor transpose(const Tensor& tensor, std::vector<int64_t> order = {});
/// The elements of a float32 tensor.
std::vector<float> to_floats(const Tensor& tensor);

}  // namespace infermeter
