#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/stopping.hpp"
#include "result/record.hpp"

namespace infermeter {

/// What makes a finished measurement less sure than it should be, each with its remedy.
std::vector<std::string> measurement_warnings(const Measurement& measurement, const Effort& effort);

/// The same for the machine. `foreign_share` is a LoadMonitor's.
std::vector<std::string> machine_warnings(const Environment& machine,
                                          std::optional<double> foreign_share);

}  // namespace infermeter
