#pragma once

#include "prepare/pipeline.hpp"
#include "result/record.hpp"

namespace infermeter {

/// Puts on a row what its worker really ran and how far its outputs are from the reference, with a
/// warning for each difference from what was asked. Throws RunError when it ran on another device.
void verify_row(Record& record, const Prepared& prepared,
                const std::optional<KernelSummary>& kernel_summary, const Effective& effective,
                const TensorMap& outputs);

/// Throws UnsupportedError when the model was converted to bf16 and no kernel of it ran so.
void check_has_kernels(const Record& record, const std::optional<KernelSummary>& kernel_summary);

}  // namespace infermeter
