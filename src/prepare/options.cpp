#include "prepare/options.hpp"

namespace infermeter {

SessionConfig SweepOptions::config_for(const Case& point) const {
  GpuSettings settings = gpu;
  for (const auto& [flag, setting] : gpu_switches)
    settings.*setting |= point.gpu_flags.contains(std::string(flag));
  return {.backend = point.backend,
          .device = point.device,
          .precision = point.precision == Precision::unset ? Precision::fp32 : point.precision,
          .threads = point.threads,
          .optimization = optimization,
          .gpu = settings,
          .state = state,
          .streams = point.streams};
}

}  // namespace infermeter
