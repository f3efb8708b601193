#pragma once

// The parts of a profile that both its file and the built-in boards' parameters hold.

#include "predict/device_profile.hpp"
#include "result/json_fields.hpp"

namespace infermeter {

INFERMETER_NEEDED_FIELDS(Interval, low, high)
INFERMETER_NEEDED_FIELDS(Validation, basis, count, mean_error, flops_error, factors, usual_doubt)
/// Its prices and trees are left to the caller.
INFERMETER_NEEDED_FIELDS(KernelModel, rows, most_flops, most_bytes, most_window, error)

}  // namespace infermeter
