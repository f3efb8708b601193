#pragma once

// How well a fit does on what it was not fitted on.

#include "predict/fit.hpp"

namespace infermeter {

/// A model's milliseconds by KernelSpec::model_name, and then by key.
using TimesByKernel = std::map<std::string, std::map<std::string, double>>;

/// How far off a model's time may be, by the held-out errors of its types of kernel.
double doubt_of(const Fit& fit, const TimesByKernel& times_ms);

/// Fills in the fit and the validation from the table. The step from kernels to a whole model and
/// the interval come from samples that were held out. With no whole samples, rows are.
void fit_setting(Setting& setting);

/// The 90% interval of measured over predicted time, for samples that the fit has not seen.
Interval factors_of(std::span<const Sample> samples, const Fit& fit);

/// From pairs of predicted and measured times, and the FLOPs of each.
Validation validate(std::span<const double> predicted, std::span<const double> measured,
                    std::span<const double> flops);

}  // namespace infermeter
