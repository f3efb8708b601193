#include "worker/peak_loops.hpp"

// The build lets the compiler fuse this file's multiplications and additions.

namespace infermeter {
namespace {

using Floats4 [[gnu::vector_size(16)]] = float;

// `chains` must cover the latency of every arithmetic unit, and still fit in the registers. The
// loops are inlined so that they take on the instruction set of their caller.
template <class Vector, size_t chains>
[[gnu::always_inline]] inline float total_of(const Vector (&vectors)[chains]) {
  float total = 0;
  for (const Vector& vector : vectors) {
    for (size_t lane = 0; lane < sizeof(Vector) / sizeof(float); ++lane) total += vector[lane];
  }
  return total;
}

template <class Vector, size_t chains>
[[gnu::always_inline]] inline float multiply_add(size_t turns, float factor, float term) {
  Vector values[chains];
  for (size_t chain = 0; chain < chains; ++chain)
    values[chain] = Vector{} + term * static_cast<float>(chain + 1);
  for (size_t turn = 0; turn < turns; ++turn) {
#pragma GCC unroll 32
    for (size_t chain = 0; chain < chains; ++chain) values[chain] = values[chain] * factor + term;
  }
  return total_of(values);
}

template <class Vector, bool writes>
[[gnu::always_inline]] inline float stream(float* values, size_t count) {
  constexpr size_t lanes = sizeof(Vector) / sizeof(float);
  constexpr size_t chains = 4;
  Vector sums[chains] = {};
  for (size_t first = 0; first < count; first += chains * lanes) {
#pragma GCC unroll 4
    for (size_t chain = 0; chain < chains; ++chain) {
      Vector vector;
      __builtin_memcpy(&vector, values + first + chain * lanes, sizeof vector);
      sums[chain] += vector;
      vector = -vector;
      if (writes) __builtin_memcpy(values + first + chain * lanes, &vector, sizeof vector);
    }
  }
  return total_of(sums);
}

// NOLINTBEGIN(bugprone-macro-parentheses): its arguments are attributes and a type.
#define INFERMETER_PEAK_LOOPS(Name, attributes, Vector, chains)                           \
  struct Name {                                                                           \
    attributes static float arithmetic(size_t turns, float factor, float term) {          \
      return multiply_add<Vector, chains>(turns, factor, term);                           \
    }                                                                                     \
    template <bool writes>                                                                \
    attributes static float memory(float* values, size_t count) {                         \
      return stream<Vector, writes>(values, count);                                       \
    }                                                                                     \
    static PeakLoops named(const char* instruction_set) {                                 \
      return {instruction_set, 2.0 * chains * sizeof(Vector) / sizeof(float), arithmetic, \
              memory<false>, memory<true>};                                               \
    }                                                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

#ifdef __x86_64__
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

INFERMETER_PEAK_LOOPS(Avx512, [[gnu::target("avx512f,fma")]], Floats16, 24);
INFERMETER_PEAK_LOOPS(Avx2, [[gnu::target("avx2,fma")]], Floats8, 12);
INFERMETER_PEAK_LOOPS(Avx, [[gnu::target("avx")]], Floats8, 12);
INFERMETER_PEAK_LOOPS(Baseline, , Floats4, 12);
#else
INFERMETER_PEAK_LOOPS(Baseline, , Floats4, 24);
#endif
#undef INFERMETER_PEAK_LOOPS

}  // namespace

PeakLoops widest_peak_loops() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return Avx512::named("AVX-512");
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return Avx2::named("AVX2");
  return __builtin_cpu_supports("avx") ? Avx::named("AVX") : Baseline::named("SSE2");
#elif defined(__aarch64__)
  return Baseline::named("Neon");
#else
  return Baseline::named("128-bit vectors");
#endif
}

}  // namespace infermeter
