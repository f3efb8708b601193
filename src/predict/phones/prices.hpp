#pragma once

// 94 whole-model times cannot settle a price for each term of each type of kernel, so types that
// do the same kind of work share one.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/precision.hpp"
#include "predict/device_profile.hpp"
#include "predict/kernel_spec.hpp"

namespace infermeter {

/// The first is the price of a call.
const std::vector<std::string>& phone_price_names();

/// How much of what each price is for these float32 kernels do.
std::vector<double> priced_amounts(std::span<const KernelSpec> kernels, bool is_gpu);

/// The number and the largest of the kernels of each type, as models without prices.
using KernelRanges = std::map<std::string, KernelModel, std::less<>>;

/// Spreads the prices over a model for each type. Types that the ranges lack are extrapolated
/// from one that is like them, or left to the fallback.
Fit spread_prices(std::span<const double> prices, const KernelRanges& ranges, Precision precision);

}  // namespace infermeter
