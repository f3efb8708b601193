#pragma once

#include <string>
#include <vector>

#include "measure/stopping.hpp"
#include "prepare/conversion/precision_options.hpp"
#include "prepare/realtime.hpp"
#include "prepare/workload/input_files.hpp"
#include "result/axes.hpp"
#include "runtime/artifact_cache.hpp"

namespace infermeter {

/// What the user asked of a command that runs models.
struct SweepOptions {
  std::vector<std::string> models;
  AxisValues axes;
  DimValues dims;
  ShapeValues shapes;  ///< `inputs` has the last of each
  InputRequest inputs;
  std::string optimization = "all";
  Effort effort;
  /// Measures each case of the first model beside the same case of the second, and compares them.
  bool paired = false;
  GateLimits gate;  ///< for those comparisons
  PrecisionOptions precision;
  std::optional<Realtime> realtime;
  StateLinks state;
  DataRequest data;    ///< to score every case on; its `data` is empty when there is none
  std::string source;  ///< the model that ready-made files were made from, if the user named it
  GpuSettings gpu;
  CacheSettings cache;
  bool cold_caches = false;
  bool has_even_arrivals = false;
  bool writes_model = false;  ///< whether a row's model may be saved, so that it must be a drop-in
  bool forced = false;        ///< whether it may be saved although it is none

  /// All but the runtime's settings and what depends on the model.
  SessionConfig config_for(const Case& point) const;
};

}  // namespace infermeter
