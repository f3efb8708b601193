#pragma once

#include <span>

#include "base/element_type.hpp"

namespace infermeter {

// Many elements of a numeric type at once, as `value_at` and `make_tensor` take one. Their bytes
// need not be aligned.

/// A number of them that stays in the processor's first cache.
inline constexpr size_t values_in_a_block = 1024;

void load_values(ElementType type, const char* from, std::span<double> values);
/// Each must fit the type.
void store_values(ElementType type, std::span<const double> values, char* to);

/// Whether none is NaN or further than `most` from 0.
bool are_within(std::span<const double> values, double most);
/// Whether all are whole numbers from `least` to `most`.
bool are_whole(std::span<const double> values, double least, double most);
/// Copies float32 elements, and tells whether all are finite.
bool copy_finite_floats(const char* from, size_t count, char* to);
/// Does the work of `load_values`, `normalise` and `store_values` for float32 in one pass. It is
/// false if a result is not finite, or the type is none of C++'s own.
bool normalise_to_floats(ElementType type, const char* from, size_t count, double scale,
                         double mean, double gain, char* to);
/// Makes each (x * scale - mean) * gain.
void normalise(std::span<double> values, double scale, double mean, double gain);

}  // namespace infermeter
