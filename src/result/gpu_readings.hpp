#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

namespace infermeter {

/// What a GPU's driver said of it while a case ran. A figure that it lacks is missing.
struct GpuReadings {
  std::optional<double> memory_mb;  ///< the most that the worker held, its context included
  std::optional<double> clock_mhz;  ///< the lowest, of the multiprocessors
  std::optional<std::set<std::string>> throttled_by;  ///< why the clock was held down, if it was
  std::optional<int64_t> other_processes;             ///< the most that computed on it as well
  std::optional<double> power_w;                      ///< of the whole board, under unbroken calls
  std::optional<double> energy_mj;                    ///< the same, for each call

  bool is_throttled() const { return throttled_by && !throttled_by->empty(); }
};

/// Takes a later reading into `all`.
void add_readings(std::optional<GpuReadings>& all, const std::optional<GpuReadings>& later);

}  // namespace infermeter
