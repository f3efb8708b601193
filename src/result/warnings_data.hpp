#pragma once

#include "result/warning.hpp"

namespace infermeter::warning {

using Kind = WarningKind;

// Scores.
inline constexpr Kind other_output_scored{"output {} was scored, not {}",
                                          "--scores chooses another"};
inline constexpr Kind scores_nan{
    "the scores of {} hold NaN; those count as wrong, and there is no loss"};
inline constexpr Kind classes_differ{"the data names {} and the model has {}",
                                     "their numbers may not match, so give labels as numbers"};

}  // namespace infermeter::warning
