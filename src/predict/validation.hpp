#pragma once

// How well a fit does on what it was not fitted on.

#include "predict/fit.hpp"

namespace infermeter {

/// How far off a model's time may be, by the held-out errors of its types of kernel. `times_ms` go
/// by KernelSpec::model_name.
double doubt_of(const Fit& fit, const std::map<std::string, double>& times_ms);

/// Fills in the fit and the validation from the table. The step from kernels to a whole model and
/// the interval come from samples that were held out. With no whole samples, rows are.
void fit_setting(Setting& setting);

/// From pairs of predicted and measured times, and the FLOPs of each.
Validation validate(std::span<const double> predicted, std::span<const double> measured,
                    std::span<const double> flops);

}  // namespace infermeter
