#pragma once

#include "result/record.hpp"

namespace infermeter {

/// The gate of `bench`: every row must be shown to be within the limit.
Gate judge_latencies(const Result& result, const LatencyLimit& limit);

}  // namespace infermeter
