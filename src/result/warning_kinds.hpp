#pragma once

// The table of warnings: for each kind, its text and its remedy. A caller gives the kind and what
// fills its places, as in `record.warn(warning::threads_differ, ran, asked)`.

#include <fmt/format.h>

#include "result/warning.hpp"

namespace infermeter::warning {

using Kind = WarningKind;

/// Read from a saved result.
inline constexpr Kind general{"{}"};

// Results that are compared or merged.
inline constexpr Kind unlike_work{"{}"};
inline constexpr Kind unpaired{
    "the results are unpaired: the interval does not cover what changed on the machine between the "
    "two runs",
    "compare the two models in one run for a surer verdict"};
inline constexpr Kind no_twin{"{} had no twin in the other result"};
inline constexpr Kind separate_runs{
    "rows from separate runs are ranked by their intervals, which do not cover what changed on the "
    "machine in between",
    "measure them in one run for a surer verdict"};
inline constexpr Kind unfinished{"the run had not finished, so its figures may change"};

}  // namespace infermeter::warning
