#include "result/gpu_readings.hpp"

#include <algorithm>

namespace infermeter {

void add_readings(std::optional<GpuReadings>& all, const std::optional<GpuReadings>& later) {
  if (!later) return;
  if (!all) all.emplace();
  // A missing figure orders below any other.
  all->memory_mb = std::max(all->memory_mb, later->memory_mb);
  all->other_processes = std::max(all->other_processes, later->other_processes);
  if (later->clock_mhz && (!all->clock_mhz || later->clock_mhz < all->clock_mhz)) {
    all->clock_mhz = later->clock_mhz;
  }
  if (const auto& reasons = later->throttled_by) {
    if (!all->throttled_by) all->throttled_by.emplace();
    all->throttled_by->insert(reasons->begin(), reasons->end());
  }
  if (later->energy_mj) {
    all->power_w = later->power_w;
    all->energy_mj = later->energy_mj;
  }
}

}  // namespace infermeter
