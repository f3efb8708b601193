#pragma once

#include <span>
#include <string_view>

#include "predict/device_profile.hpp"
#include "predict/kernel_spec.hpp"

namespace infermeter {

/// Profilers count whole microseconds.
inline constexpr double resolution_ms = 0.001;

/// Throws InputError for a key that cannot be read.
KernelSpec spec_in(const TableRow& row);

struct KernelTime {
  double ms = 0;
  std::string_view source;  ///< `measured`, `fitted`, `extrapolated` or `unknown`
};

/// By the model for its type, else by that for another layout or precision, else by its bytes.
KernelTime fitted_time(const Fit& fit, const KernelSpec& spec);

/// How many launches a GPU needs for it. A type that was not counted is taken to need one.
double fitted_launches(const Fit& fit, const KernelSpec& spec);

/// Counts a kernel among those that a model was fitted on.
void widen_range(KernelModel& model, const KernelSpec& spec);

/// Fits a model for each type of kernel: on the rows' own times where there are any, and otherwise
/// on the times of the whole samples. Throws InputError for a key that cannot be read.
Fit fit_kernels(std::span<const Sample* const> samples);

}  // namespace infermeter
