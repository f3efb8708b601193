#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/precision/int8.hpp"

namespace infermeter {

/// What one runtime takes on one core, in nanoseconds, for one of each kind of work. It is empty
/// where that is not known.
using Int8Costs = std::map<std::string, double>;

/// The names that Int8Costs go by.
std::vector<std::string> int8_work_kinds();

/// How much of each of those kinds one call does, once the model is converted so.
std::vector<double> int8_work(const ObservedModel& observed, const Int8Scheme& scheme,
                              const Int8Choice& choice);

/// Leaves out what would cost more in conversions than it saves. Without costs that is nothing.
/// Activations are `batch_factor` times as large as those that were observed.
Int8Choice keep_gainful(const ObservedModel& observed, const Int8Scheme& scheme,
                        const Int8Costs& costs, Int8Choice choice, double batch_factor);

}  // namespace infermeter
