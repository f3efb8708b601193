#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "jobs/input_files.hpp"
#include "jobs/lab.hpp"
#include "jobs/precision_options.hpp"
#include "measure/stopping.hpp"
#include "record/axes.hpp"
#include "record/record.hpp"
#include "runtime/artifact_cache.hpp"

namespace infermeter {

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

/// Measures every combination of some models and axes.
class Sweep {
 public:
  /// Reads the models and plans the rows, but measures nothing. Throws InputError.
  Sweep(Lab& lab, SweepOptions options);
  ~Sweep();

  Result& result();
  /// Every file that the sweep reads.
  std::vector<Path> files() const;

  /// Measures the rows that are not complete, calling `changed` as they advance. When it throws
  /// Interrupted, the result holds all that was measured.
  void run(const std::function<void()>& changed);
  Seconds time_left() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace infermeter
