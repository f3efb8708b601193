#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/precision.hpp"
#include "result/warning.hpp"

namespace infermeter {

/// A node that a conversion left in fp32.
struct KeptNode {
  std::string node;  ///< its name, or else that of its first output
  std::string op;
  std::string reason;
};

/// How a model was brought to another precision.
struct PrecisionChange {
  Precision from{};
  Precision to{};
  std::string scheme;
  int64_t converted_nodes = 0;
  double flops_share = 0;  ///< of the arithmetic, in the converted nodes
  std::vector<KeptNode> kept;
  std::string calibration;  ///< the method; empty when no range went into the file
  int64_t calibration_samples = 0;
  /// Whether it had no calibration data of its own, so that only its speed can be trusted.
  bool speed_only = false;

  /// What was done, and what a user must not overlook, in words.
  std::vector<std::string> notes() const;
  Warnings warnings() const;
};

}  // namespace infermeter
