#pragma once

#include <string_view>

#include "base/value_summary.hpp"

namespace infermeter {

inline constexpr std::string_view calibration_methods = "minmax,percentile,entropy";

struct RangeMethod {
  std::string name = "minmax";
  double percentile = 99.999;  ///< of the elements that each end of the range leaves inside
};

/// real = (integer - zero_point) * scale.
struct Quantisation {
  float scale = 1;
  int zero_point = 0;
};

/// For int8 about 0, or else for uint8. The scale is always finite and positive.
Quantisation choose_quantisation(const ValueSummary& values, const RangeMethod& method,
                                 bool is_symmetric);

}  // namespace infermeter
