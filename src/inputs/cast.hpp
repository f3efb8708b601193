#pragma once

#include <string>

#include "base/tensor.hpp"

namespace infermeter {

/// The largest value that rounds to a finite one of a floating-point type.
double largest_finite(ElementType type);
/// The largest whole number up to which a numeric type, and a double, hold every one.
double largest_whole_number(ElementType type);

/// The quick way of the next: `count` numbers into those of another type. False where it cannot
/// tell that all fit.
bool cast_values(ElementType stored, const char* from, size_t count, ElementType type, char* to);

/// Converts users' values to an input's type. Floating-point types round; any other change, such as
/// 1.5 or 300 to int8, is an InputError that names `what`, the value and its place. Strings are
/// read as numbers, `true` or `false`.
Tensor cast_tensor(const Tensor& tensor, ElementType type, const std::string& what);

}  // namespace infermeter
