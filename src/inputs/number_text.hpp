#pragma once

#include <fast_float/fast_float.h>

#include <cmath>

namespace infermeter {

/// Reads the finite number that starts a text, and gives its end; null where there is none. This is
/// `parse_double` for the loops that read millions.
inline const char* read_number(const char* at, const char* end, fast_float::parse_options style,
                               double& number) {
  const auto [next, error] = fast_float::from_chars_advanced(at, end, number, style);
  return error == std::errc() && std::isfinite(number) ? next : nullptr;
}

}  // namespace infermeter
