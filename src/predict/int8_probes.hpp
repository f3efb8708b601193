#pragma once

#include <span>
#include <vector>

#include "predict/device_profile.hpp"

namespace infermeter {

/// A small network in which one kind of work stands out. Its large weights are hollow.
struct Int8Probe {
  Model model;
  std::vector<double> work;  ///< as int8_work gives it
};

/// Each comes in float32, and right after that in the forms of int8 that the scheme has.
std::vector<Int8Probe> int8_probes(const Int8Scheme& scheme);

/// From the time of a call of each probe.
Int8Costs fit_int8_costs(std::span<const Int8Probe> probes, std::span<const double> times_ms);

/// Those that were measured for the setting, or else those that its kernels' times give. There are
/// none unless it stands for this program's own int8 on a CPU.
Int8Costs int8_costs_of(const Setting& setting);

}  // namespace infermeter
