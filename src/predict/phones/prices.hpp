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

/// One price's part in a kernel's time.
struct PricedTerm {
  size_t price;  ///< in phone_price_names()
  size_t term;   ///< in cost_terms()
  double factor;
};
using PricedTerms = std::map<std::string, std::vector<PricedTerm>, std::less<>>;
/// By the type of kernel. `*` is the fallback.
const PricedTerms& priced_terms();

/// The number and the largest of the kernels of each type, as models without prices.
using KernelRanges = std::map<std::string, KernelModel, std::less<>>;

/// Spreads the prices over a model for each type. Types that the ranges lack are extrapolated
/// from one that is like them, or left to the fallback.
Fit spread_prices(std::span<const double> prices, const KernelRanges& ranges, Precision precision);

}  // namespace infermeter
