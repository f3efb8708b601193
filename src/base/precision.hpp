#pragma once

#include <string_view>

#include "base/element_type.hpp"

namespace infermeter {

/// The arithmetic of a model or of one of its operations. What a runtime says that it computed in
/// stays text, since runtimes have more kinds than these.
enum class Precision {
  unset,    ///< until the model says what it is
  unknown,  ///< of an artifact that does not say
  fp64,
  fp32,
  tf32,  ///< of an engine that was built for it
  fp16,
  bf16,
  int8,
  // Only a ready-made file has the rest. They say how it is quantised, and a runtime with no
  // kernels for that computes in floating point.
  int8_weights,  ///< with activations in floating point
  int16,
  fp8,
  int4,
  fp4,
  int2,
};

/// Empty for `unset`.
std::string_view name_of(Precision precision);
inline std::string_view format_as(Precision precision) { return name_of(precision); }
/// `unknown` for any text but one of those names.
Precision parse_precision(std::string_view name);

/// The type of the values that it multiplies; undefined where that is up to the runtime.
ElementType element_type_of(Precision precision);
/// The reverse. Both kinds of byte are int8, and a type that no precision has is `unknown`.
Precision precision_of(ElementType type);

inline int element_bytes(Precision precision) {
  return traits(element_type_of(precision)).bits / 8;
}
inline bool is_half(Precision precision) { return element_bytes(precision) == 2; }
inline bool is_quantised(Precision precision) { return precision >= Precision::int8; }
/// Whether it is narrower than fp32, so that a runtime may lack kernels for it.
inline bool is_narrow(Precision precision) { return is_half(precision) || is_quantised(precision); }

/// What a runtime's int8 kernels take, which decides the form of a quantised model.
enum class Int8Kernels {
  products,      ///< symmetric operands of products; the runtime spreads that by itself
  chained,       ///< results too, which pass through sums and pools as integers
  integer_only,  ///< chained, with an int32 bias; it has dynamic kernels as well
};

}  // namespace infermeter
