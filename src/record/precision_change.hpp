#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace infermeter {

/// A node that a conversion left in fp32.
struct KeptNode {
  std::string node;  ///< its name, or else that of its first output
  std::string op;
  std::string reason;
};

/// How a model was brought to another precision.
struct PrecisionChange {
  std::string from;
  std::string to;
  std::string scheme;
  int64_t converted_nodes = 0;
  double flops_share = 0;  ///< of the arithmetic, in the converted nodes
  std::vector<KeptNode> kept;
  std::string calibration;  ///< the method; empty when no range went into the file
  int64_t calibration_samples = 0;
  /// Whether its ranges come from generated inputs, so that only its speed means anything.
  bool speed_only = false;
};

}  // namespace infermeter
