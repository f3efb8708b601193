#pragma once

#include <cstddef>

namespace infermeter {

/// Loops that keep one core as busy as it can be, in one instruction set. Each returns a value that
/// depends on all of its work.
struct PeakLoops {
  const char* instruction_set;
  double flops_per_turn;
  /// Independent fp32 multiply-adds on registers: `x * factor + term`.
  float (*multiply_add)(size_t turns, float factor, float term);
  /// For these, `count` is a multiple of `peak_loop_floats`, and `values` is aligned to 64 bytes.
  float (*read)(float* values, size_t count);
  float (*read_and_write)(float* values, size_t count);
};

inline constexpr size_t peak_loop_floats = 64;

/// The widest that this processor runs.
PeakLoops widest_peak_loops();

}  // namespace infermeter
