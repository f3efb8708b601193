#pragma once

#include "result/warning.hpp"

namespace infermeter::warning {

using Kind = WarningKind;

// `predict` and imported profiles.
inline constexpr Kind predicted_size_guessed{
    "the size of {}, {}, is a guess, and the time depends on it", "set it with --shape or --dim"};
inline constexpr Kind value_made_up{
    "the value of {} is made up, and may decide a branch, a count or a size",
    "set it with --value"};
inline constexpr Kind shape_unknown{
    "the shape of the result of the {}{} is not known, and was taken to be that of its input"};
inline constexpr Kind lower_bound{
    "the number of passes of the {} is not known, so this is a lower bound, for one pass",
    "give its count with --value, or measure it with `bench`"};
inline constexpr Kind counted_as_float{
    "the {} has quantised weights but computes in floating point, and was counted so; the interval "
    "allows for unpacking them on every call"};
inline constexpr Kind cost_unknown{"{}: {}", "measure it with `bench`"};
inline constexpr Kind unlike_profile{"{:.0f}% of the time is {}: {}"};
inline constexpr Kind profile_of_launches{
    "the profile holds the times of a GPU's launches, not of its kernels, so this is far off",
    "calibrate again"};
inline constexpr Kind check_elsewhere{
    "the profile is of another machine or runtime version, so the check compares unlike things"};
inline constexpr Kind speed_corrected{
    "it took {} now, as the machine is {} than in calibration; the check allows for that"};
inline constexpr Kind entries_skipped{"in {}, skipped {}"};

}  // namespace infermeter::warning
