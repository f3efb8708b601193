#pragma once

#include "result/warning.hpp"

namespace infermeter::warning {

using Kind = WarningKind;

// What ran, against what was asked for.
inline constexpr Kind threads_differ{"ran with {}, not the {} asked for"};
inline constexpr Kind streams_differ{"{} ran {} for the {} calls in flight",
                                     "match --streams to it"};
inline constexpr Kind oversubscribed{"{} threads share {}", "use fewer --threads{}"};
inline constexpr Kind precision_differs{"the model is {}, but {} computed it in {} here{}"};
inline constexpr Kind optimization_differs{"{} has no optimisation level {}; it ran with {}"};
inline constexpr Kind software_adapter{
    "its adapter computes on the CPU, so these are no GPU's times"};
inline constexpr Kind transfers_timed{"on {}, transfers are always timed"};
inline constexpr Kind tf32_unused{"--tf32 has no effect for {} on {}"};
inline constexpr Kind cpu_fallback{"{} fell back to the CPU: {}"};
inline constexpr Kind gpu_flags_unused{"no case ran on a GPU, so the GPU flags had no effect",
                                       "pass --device"};
inline constexpr Kind options_unused{"no case ran on {}, so its options had no effect",
                                     "pass --backend"};
inline constexpr Kind not_cached{"the compiled model was not cached: {}",
                                 "see --cache-dir and --cache-limit"};

}  // namespace infermeter::warning
