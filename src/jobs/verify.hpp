#pragma once

#include "jobs/preparer.hpp"
#include "record/record.hpp"

namespace infermeter {

/// Puts on a row what its worker really ran and how far its outputs are from the reference, with a
/// warning for each difference from what was asked. Throws RunError when it ran on another device.
void verify_row(Record& record, const Prepared& prepared, const std::optional<Survey>& survey,
                const Effective& effective, const TensorMap& outputs);

/// Throws UnsupportedError when the model was converted to bf16 and no kernel of it ran so.
void check_has_kernels(const Record& record, const std::optional<Survey>& survey);

}  // namespace infermeter
