#pragma once

#include "result/warning.hpp"

namespace infermeter::warning {

using Kind = WarningKind;

// Scores.
inline constexpr Kind other_output_scored{"output {} was scored, not {}",
                                          "--scores chooses another"};
inline constexpr Kind scores_nan{
    "the scores of {} hold NaN; those count as wrong, and there is no loss"};
inline constexpr Kind scores_overruled{
    "output {} was scored, since it is the model's own answer, and the greatest of {} is not "
    "always the same class"};
inline constexpr Kind classes_sorted{
    "the model does not name its classes, so they are taken in sorted order ({})",
    "--classes gives another"};

}  // namespace infermeter::warning
