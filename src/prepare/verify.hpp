#pragma once

#include "prepare/prepared_case.hpp"
#include "result/record.hpp"

namespace infermeter {

/// Puts on a row what its worker really ran and how far its outputs are from the reference, with a
/// warning for each difference from what was asked. Throws RunError when it ran on another device.
void verify_row(Record& record, const PreparedCase& prepared, const Environment& machine,
                Effective effective, const TensorMap& outputs);

}  // namespace infermeter
