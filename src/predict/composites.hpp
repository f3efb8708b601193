#pragma once

#include <string>
#include <vector>

#include "predict/operations.hpp"

namespace infermeter {

/// Operations that together spell one function, for which a runtime may have one kernel.
struct Composite {
  /// `Gelu`, `FastGelu`, `Swish`, `HardSwish`, `Mish`, `LayerNormalization`, `RMSNormalization` or
  /// `Attention`.
  std::string op;
  std::vector<size_t> members;  ///< in order; the last gives the result
};

/// It goes by the operators in a closed region, so that every exporter's spelling is found. No two
/// overlap.
std::vector<Composite> find_composites(const Operations& operations);

/// Puts one operation in the place of each composite's members.
void merge_composites(Operations& operations, const std::vector<Composite>& composites);

}  // namespace infermeter
