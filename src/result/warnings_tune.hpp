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
inline constexpr Kind not_scored{"not the pick, as there was no time to score it on --data",
                                 "raise --time"};
inline constexpr Kind error_of_conversion{
    "its error is that of the worst sample on which the conversion was checked"};
inline constexpr Kind search_overran{
    "the search took {}, as --time was too short for the least that it can do"};
inline constexpr Kind no_programs{
    "no programs were written, as {}; settings.json has all that they need"};
inline constexpr Kind stale_file{"{} is left from before, and is not this pick's"};

}  // namespace infermeter::warning
