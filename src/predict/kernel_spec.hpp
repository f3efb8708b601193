#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/precision.hpp"

namespace infermeter {

/// How the second operand of an element-wise operator meets the first.
enum Broadcast : int64_t { no_operand, scalar_operand, same_shape, along_runs, across_runs };

/// All that a kernel's time is taken to depend on. The sizes are named for a convolution, and
/// docs/device-profiles.md says what other types keep in them.
struct KernelSpec {
  std::string type;  ///< one word: `Pointwise`, `Dense`, `Softmax`, ...
  Precision precision = Precision::fp32;
  int64_t packed = 0;  ///< 1 when it works in a layout of the runtime's own
  int64_t batch = 1;
  int64_t in_channels = 1;
  int64_t out_channels = 1;
  int64_t in_height = 1;
  int64_t in_width = 1;
  int64_t out_height = 1;
  int64_t out_width = 1;
  int64_t window_height = 1;
  int64_t window_width = 1;
  int64_t stride = 1;
  int64_t pad = 0;
  int64_t dilation = 1;
  int64_t groups = 1;
  int64_t run = 1;      ///< the elements that it handles in one unbroken stretch
  int64_t variant = 0;  ///< a choice that its type gives a meaning to, such as a Broadcast
  int64_t flops = 0;
  int64_t read_bytes = 0;  ///< weights aside
  int64_t written_bytes = 0;
  int64_t weight_bytes = 0;
  // The rest is its context in a model, which a table of lone operators does not have.
  int64_t light_steps = 0;  ///< fused after it: clamps and the like
  int64_t heavy_steps = 0;  ///< fused after it: exponentials and the like
  int64_t side_inputs = 0;  ///< tensors that fused steps read
  int64_t leading_steps = 0;
  int64_t footprint = 0;  ///< of the whole model: twice the binary logarithm of its bytes
  // Its finer context. A key leaves out the last of these if it is zero, and all if all are.
  int64_t relus = 0;          ///< of its light steps; they need no pass of their own
  int64_t summed_inputs = 0;  ///< of a normalisation: sums before it that have no kernel
  int64_t tanhs = 0;          ///< of its heavy steps; their tables are slow on some processors

  double bytes() const { return static_cast<double>(read_bytes + written_bytes + weight_bytes); }
  double model_bytes() const {
    return std::exp2(std::min(static_cast<double>(footprint), 100.0) / 2);
  }
  /// Kernels with the same one share a fitted model.
  std::string model_name() const;
};

inline int64_t footprint_of(double model_bytes) { return std::lround(2 * std::log2(model_bytes)); }

/// The fields in order, between spaces: what a profile's table knows a kernel by.
std::string key_of(const KernelSpec& spec);
std::optional<KernelSpec> parse_key(std::string_view key);
/// The names of a key's fields, between spaces.
std::string key_columns();

}  // namespace infermeter
