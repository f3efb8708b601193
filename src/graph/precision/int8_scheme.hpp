#pragma once

#include <string>
#include <string_view>

#include "base/precision.hpp"

namespace infermeter {

/// What decides how a CPU multiplies 8-bit integers.
inline constexpr std::string_view instruction_sets = "avx2,vnni,arm";

/// The form of int8 that one runtime fuses and computes correctly.
struct Int8Scheme {
  /// Activations are int8 about 0, where otherwise they are uint8 with a zero point.
  bool is_symmetric = false;
  /// Results are quantised too, and pass through sums and pools as integers. Otherwise only the
  /// operands of products are, and the runtime spreads that by itself.
  bool chains = false;
  /// The runtime has only kernels that take an int32 bias, and a convolution must end in a
  /// QuantizeLinear.
  bool is_integer_only = false;
  /// Without VNNI, x86 adds each two products in 16 bits, which 255 * 127 * 2 would pass.
  bool avoids_saturation = false;
  bool allows_dynamic = false;
  /// Its arithmetic over that of float32; 0 where it is not known, so that all is converted.
  double speedup = 0;

  std::string describe(bool has_static, bool has_dynamic) const;
};

Int8Scheme int8_scheme_for(Int8Kernels kernels, std::string_view device,
                           std::string_view instruction_set);

}  // namespace infermeter
