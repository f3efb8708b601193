#pragma once

#include "held_out.hpp"

namespace infermeter {

// The folder holds h100_models.csv, h100_nodes.csv and the networks. Both functions throw
// InputError.

/// Learnt as `calibrate` learns a GPU. It keeps no measured row.
DeviceProfile fit_gpu(const Path& folder);
/// Each call, predicted by a fit that has not seen its family, with an interval from the errors on
/// the other families.
std::vector<HeldOutCall> hold_out_gpu(const Path& folder);

}  // namespace infermeter
