#pragma once

#include <string>
#include <vector>

#include "measure/stopping.hpp"
#include "prepare/conversion/precision_options.hpp"
#include "prepare/workload/input_files.hpp"
#include "result/axes.hpp"
#include "runtime/artifact_cache.hpp"

namespace infermeter {

/// What the user asked of a command that runs models.
struct SweepOptions {
  std::vector<std::string> models;
  AxisValues axes;
  DimValues dims;
  InputRequest inputs;
  std::string optimization = "all";
  Effort effort;
  /// Measures each case of the first model beside the same case of the second, and compares them.
  bool paired = false;
  GateLimits gate;  ///< for those comparisons
  PrecisionOptions precision;
  StateLinks state;
  DataRequest data;    ///< to score every case on; its `data` is empty when there is none
  std::string source;  ///< the model that artifacts were compiled from, if the user named it
  GpuSettings gpu;
  CacheSettings cache;
  bool cold_caches = false;

  /// All but the runtime's settings and what depends on the model.
  SessionConfig config_for(const Case& point) const;
};

}  // namespace infermeter
