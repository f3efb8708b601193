#pragma once

#include <optional>

#include "measure/stopping.hpp"
#include "result/record.hpp"

namespace infermeter {

/// What makes a finished measurement less sure than it should be, each with its remedy.
Warnings measurement_warnings(const Measurement& measurement, const Effort& effort);

/// Adds the same for the result's machine, and to the rows that pass its quota. `foreign_share` is
/// a LoadMonitor's.
void warn_of_machine(Result& result, std::optional<double> foreign_share);

}  // namespace infermeter
