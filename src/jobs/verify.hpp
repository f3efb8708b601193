#pragma once

#include "jobs/workload.hpp"
#include "record/record.hpp"

namespace infermeter {

/// Puts on a row what its worker really ran and how far its outputs are from the reference, with a
/// warning for each difference from what was asked. Throws RunError when it ran on another device.
void verify_row(Record& record, const Workload& work, const std::string& optimization,
                const Effective& effective, const TensorMap& outputs);

}  // namespace infermeter
