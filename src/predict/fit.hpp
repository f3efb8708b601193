#pragma once

#include <span>
#include <string_view>

#include "predict/device_profile.hpp"
#include "predict/kernel_spec.hpp"

namespace infermeter {

struct KernelTime {
  double ms = 0;
  std::string_view source;  ///< `measured`, `fitted`, `extrapolated` or `unknown`
};

/// By the model for its type, else by that for another layout or precision, else by its bytes.
KernelTime fitted_time(const Fit& fit, const KernelSpec& spec);

/// How far off a model's time may be, by the held-out errors of its types of kernel. `times_ms` go
/// by KernelSpec::model_name.
double doubt_of(const Fit& fit, const std::map<std::string, double>& times_ms);

/// Fits a model for each type of kernel: on the rows' own times where there are any, and otherwise
/// on the times of the whole samples. Throws InputError for a key that cannot be read.
Fit fit_kernels(std::span<const Sample* const> samples);

/// Fills in the fit and the validation from the table. The step from kernels to a whole model and
/// the interval come from samples that were held out. With no whole samples, rows are.
void fit_setting(Setting& setting);

/// From pairs of predicted and measured times, and the FLOPs of each.
Validation validate(std::span<const double> predicted, std::span<const double> measured,
                    std::span<const double> flops);

}  // namespace infermeter
