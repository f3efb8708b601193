#pragma once

#include <functional>
#include <string>
#include <vector>

#include "commands/calibrate/journal.hpp"
#include "inputs/input_options.hpp"
#include "predict/device_profile.hpp"
#include "sources/model_source.hpp"

namespace infermeter {

/// A model of the user's to learn from, beside the generated ones.
struct OwnModel {
  const ModelSource* source;
  InputOptions inputs;
  int64_t batch = 0;  ///< 0 for its own
};

struct CalibrationRequest {
  SessionConfig config;  ///< the runtime, the device, the precision and the threads
  Seconds budget{0};     ///< for everything, with what the journal has spent
  std::vector<OwnModel> models;
  std::function<void(const std::string&)> warn;
};

/// Times generated networks and fits a setting to them, going on from what the journal holds.
/// Throws RunError, UnsupportedError and Interrupted.
Setting calibrate(Runtimes& runtimes, const CalibrationRequest& request, Journal& journal);

/// Adds the request's models to a setting that was calibrated on this machine, and fits it again.
void extend_setting(Runtimes& runtimes, const CalibrationRequest& request, Setting& setting);

}  // namespace infermeter
