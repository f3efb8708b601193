#pragma once

#include <functional>
#include <optional>

#include "base/library.hpp"
#include "result/gpu_readings.hpp"

namespace infermeter {

/// The sensors of one NVIDIA GPU, through the driver's management library.
class GpuSensors {
 public:
  /// Those of the GPU that the calling thread computes on, whichever runtime put it there. Nothing
  /// when there is no such GPU, or no NVML.
  static std::optional<GpuSensors> of_current_gpu();

  /// All but the power and the energy.
  GpuReadings read() const;
  /// The power and the energy, from about a second of unbroken calls. `work` makes some calls and
  /// returns their number.
  GpuReadings read_energy(const std::function<double()>& work) const;

 private:
  GpuSensors(Library nvml, void* gpu) : nvml_(nvml), gpu_(gpu) {}

  template <class Value, class... Arguments>
  std::optional<Value> ask(const char* function, Arguments... arguments) const;
  void read_processes(GpuReadings& readings) const;

  Library nvml_;
  void* gpu_;
};

}  // namespace infermeter
