#pragma once

#include <vector>

#include "base/tensor.hpp"

namespace infermeter {

struct BoxMatch {
  int64_t wanted = 0;
  int64_t found = 0;
};

/// How many of the reference's confident boxes for one sample are found again, with the same class
/// and half their area in common. None is wanted of outputs that hold no finished boxes.
/// `suppresses` says that the graph has a NonMaxSuppression, so that names need not tell.
BoxMatch match_boxes(const TensorMap& got, const TensorMap& want, bool suppresses);

}  // namespace infermeter
