#pragma once

#include <optional>
#include <span>

#include "result/load.hpp"

namespace infermeter {

/// A window's arrivals are only one draw, which can be kind or cruel to its tail. So the times that
/// its calls took are served again, in their order and in arithmetic alone, to far more arrivals.
struct QueueReplay {
  std::span<const double> service_ms;
  int64_t streams = 1;
  bool is_even = false;
  uint64_t seed = 0;

  Replayed at(double rate, const std::optional<LatencyLimit>& limit) const;
};

}  // namespace infermeter
