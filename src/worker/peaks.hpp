#pragma once

#include <cstdint>

#include "result/breakdown.hpp"

namespace infermeter {

/// The best of several short trials of fp32 arithmetic, and of streaming through main memory, on
/// that many threads at once. It takes about half a second and at most `memory_bytes`. Call it
/// while no other worker runs.
Peaks measure_peaks(int64_t threads, double memory_bytes);

}  // namespace infermeter
