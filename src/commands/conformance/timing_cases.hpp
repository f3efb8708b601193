#pragma once

#include <span>
#include <string>

#include "commands/conformance/graph_runner.hpp"

namespace infermeter {

/// The sizes of product that the cases may load on this device, from the smallest.
std::span<const int64_t> product_sizes(const GraphRunner& runner);

// The cases about what is measured on a GPU. They compare times that differ several times over
// when all is well, so none depends on the device's speed. Each returns what it saw, or throws
// UnsupportedError, RunError or CaseFailure.

std::string check_wait(GraphRunner& runner);
std::string check_device_time(GraphRunner& runner);
std::string check_nvml(GraphRunner& runner);
std::string check_transfers(GraphRunner& runner);
std::string check_kernel_times(GraphRunner& runner);

}  // namespace infermeter
