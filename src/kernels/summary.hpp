#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/backend.hpp"

namespace infermeter {

/// What a runtime really executed, from its own list of kernels.
struct KernelSummary {
  /// Of its products: the precision that was asked for if any has it, else that of the most time.
  /// Empty when the runtime does not say.
  std::string precision;
  std::map<std::string, int64_t> products;  ///< by precision
  int64_t conversions = 0;                  ///< kernels that only change a type or a layout
  double conversion_share = 0;              ///< of the kernels' time

  /// Why a model in this form can be slower than in float32.
  std::string cause_of_slowness(const std::string& asked) const;
};

KernelSummary summarise_kernels(const std::vector<Kernel>& kernels, const std::string& asked);

}  // namespace infermeter
