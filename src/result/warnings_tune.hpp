#pragma once

#include "result/warning.hpp"

namespace infermeter::warning {

using Kind = WarningKind;

// `tune`.
inline constexpr Kind settings_skipped{"skipped {}"};
inline constexpr Kind cases_skipped{"skipped {} {}"};
inline constexpr Kind ruled_out{"ruled out: {}"};
inline constexpr Kind dropped_early{"dropped before the final, so its figures are rough"};
inline constexpr Kind over_latency{"its p{:g} is over --max-latency"};
inline constexpr Kind latency_unproven{
    "{} do not show at 95% confidence that its p{:g} is within {:g}ms, which takes {:.0f} or more",
    "raise --time, or lower --latency-percentile"};
inline constexpr Kind latency_unprovable{"no number of calls can show that none is ever late",
                                         "lower --latency-percentile"};
inline constexpr Kind not_scored{"not the pick, as there was no time to judge its answers",
                                 "raise --time"};
inline constexpr Kind labels_unused{
    "the labels of --calibration-data do not score this model, so its top choices are compared "
    "instead: {}"};
inline constexpr Kind pick_has_fixed_shapes{
    "{} compiles for fixed shapes, so the pick and its programs take only those that were timed",
    "tuned.onnx keeps the open sizes, and another --backend would too"};
inline constexpr Kind path_left_out{"the option {} names a path, so settings.json lacks it",
                                    "add it there if the programs need it"};
inline constexpr Kind samples_do_not_run{
    "the pick does not run on the generated values in inputs.bin, which stand in for yours",
    "give its programs inputs of your own"};
inline constexpr Kind search_overran{
    "the search took {}, as --time was too short for the least that it can do"};
inline constexpr Kind no_programs{
    "no programs were written, as {}; settings.json has all that they need"};
inline constexpr Kind stale_file{"the folder's {} is left from before, and is not this pick's"};

}  // namespace infermeter::warning
