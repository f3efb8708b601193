#pragma once

// What the driver and the runtime both say of the GPU.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "cuda_runtime_api.h"
#include "settings.hpp"

namespace stand_in {

inline constexpr int runtime_version = 13000;
inline constexpr const char* gpu_name = "Stand-in GPU";

/// The calling thread's GPU, once it has chosen one.
inline thread_local std::optional<int> current_gpu;

struct Attribute {
  int number;
  size_t offset;  ///< in CUDA 13's cudaDeviceProp
  int value;
};

inline constexpr auto attributes = std::to_array<Attribute>({
    {1, 320, 1024},       // threads in a block
    {2, 324, 1024},       // a block's width,
    {3, 328, 1024},       // height
    {4, 332, 64},         // and depth
    {5, 336, INT32_MAX},  // a grid's width,
    {6, 340, 65535},      // height
    {7, 344, 65535},      // and depth
    {8, 296, 48 << 10},   // a block's shared memory
    {10, 308, 32},        // threads in a warp
    {12, 304, 65536},     // a block's registers
    {16, 384, 8},         // multiprocessors
    {38, 596, 1 << 20},   // the L2 cache
    {39, 604, 2048},      // a multiprocessor's threads
    {75, 360, 8},         // compute capability 8.0
    {81, 624, 96 << 10},  // a multiprocessor's shared memory
    {97, 672, 96 << 10},  // the shared memory that a block may ask for
});

inline int attribute(int number) {
  const auto* found = std::ranges::find(attributes, number, &Attribute::number);
  return found == attributes.end() ? 0 : found->value;
}

inline cudaError_t driver_status() {
  if (driver_version() / 1000 < runtime_version / 1000) return cudaErrorInsufficientDriver;
  return gpu_count() > 0 ? cudaSuccess : cudaErrorNoDevice;
}

/// For the many functions that only write one value.
template <class Value>
cudaError_t give(Value* result, std::type_identity_t<Value> value) {
  *result = value;
  return cudaSuccess;
}

/// A handle to which nothing belongs.
inline void* token() {
  static char any;
  return &any;
}

}  // namespace stand_in
