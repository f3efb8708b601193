#pragma once

#include <string>
#include <string_view>

#include "base/precision.hpp"
#include "graph/precision/observed_model.hpp"
#include "graph/precision/ranges.hpp"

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

  std::string describe(bool has_static, bool has_dynamic) const;
};

Int8Scheme int8_scheme_for(Int8Kernels kernels, std::string_view device,
                           std::string_view instruction_set);

inline constexpr std::string_view int8_kinds = "auto,static,dynamic";
/// Below this a recurrent layer's own kernel beats the many small nodes of its int8 form.
inline constexpr int64_t least_gainful_hidden = 256;

/// The products to quantise, by where their operands' scales come from.
struct Int8Choice {
  NodeSet calibrated;
  NodeSet dynamic;  ///< from each call's own values
  Reasons kept;

  /// The same for some of its nodes.
  Int8Choice only(const NodeSet& nodes) const;
  NodeSet nodes() const;
};

/// Every product that the scheme can take. `kind` is one of `int8_kinds`; `auto` is dynamic for the
/// matrix products of a model that mostly has those. Unless `strict`, it leaves out the products
/// for which the runtime has no integer kernel.
Int8Choice choose_int8(const ObservedModel& observed, const Int8Scheme& scheme,
                       std::string_view kind, bool strict);

struct Int8Model {
  Model model;
  NodeSet converted;  ///< the products, and the nodes between them that now work on integers
};

/// The observed model must be of opset 13 or later.
Int8Model write_int8(const ObservedModel& observed, const Int8Scheme& scheme,
                     const Int8Choice& choice, const RangeMethod& method);

}  // namespace infermeter
