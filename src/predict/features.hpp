#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "predict/kernel_spec.hpp"

namespace infermeter {

/// A number that follows from a kernel's sizes. Stored profiles refer to these by name and by
/// place, so one that has been released keeps its meaning, and new ones go at the end.
struct Quantity {
  std::string_view name;
  double (*of)(const KernelSpec&);
};

/// Amounts of work. A kernel's analytic cost is their sum, each at a price of its own.
std::span<const Quantity> cost_terms();
/// The first of those, which are all that a fit to the times of kernels prices.
std::span<const Quantity> general_terms();
/// What trees split on, to correct that cost.
std::span<const Quantity> tree_features();

std::vector<double> values_of(std::span<const Quantity> quantities, const KernelSpec& spec);

}  // namespace infermeter
