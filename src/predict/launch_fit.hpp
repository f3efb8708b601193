#pragma once

#include <span>

#include "predict/device_profile.hpp"

namespace infermeter {

/// The step from a GPU's kernels to a call, from the samples that have both times. A call shows the
/// costs of only the side that held it up, so one that no call shows keeps those of an H100.
WholeStep fit_launch_step(std::span<const Sample> table);

}  // namespace infermeter
