#pragma once

#include "measure/runtimes.hpp"
#include "predict/device_profile.hpp"
#include "prepare/options.hpp"

namespace infermeter {

/// Measures the case of a predicted row as `bench` would, with the reference network timed around
/// each round. `options` give the inputs and the effort, and `own` is the model's precision. The
/// row gains the latency as it was, and the time at the speed that the machine had in calibration.
/// A failure sets the status, and keeps the prediction.
void check_prediction(Runtimes& runtimes, SweepOptions options, const DeviceProfile& profile,
                      const Setting& setting, Precision own, Record& record);

}  // namespace infermeter
