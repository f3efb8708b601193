#pragma once

#include "result/warning.hpp"

namespace infermeter::warning {

using Kind = WarningKind;

// Results that are compared or merged.
inline constexpr Kind unpaired{
    "the results are unpaired: the interval does not cover what changed on the machine between the "
    "two runs",
    "compare the two models in one run for a surer verdict"};
inline constexpr Kind no_twin{"{} had no twin in the other result"};
inline constexpr Kind separate_runs{
    "rows from separate runs are ranked by their intervals, which do not cover what changed on the "
    "machine in between",
    "measure them in one run for a surer verdict"};
inline constexpr Kind one_name{
    "{} stands for different {} in these results, so they are not ranked together: {}"};
inline constexpr Kind unfinished{"the run had not finished, so its figures may change"};

// The quality of a measurement.
inline constexpr Kind few_iterations{"only {} ran, one for each call", "raise --iterations"};
inline constexpr Kind few_processes{"only {} ran, since each takes {} to load and warm up",
                                    "raise --time for a tighter interval"};
inline constexpr Kind noisy{"noisy: the interval is ±{:.0f}%",
                            "close other programs, raise {}, or use `compare`"};
inline constexpr Kind drifting{
    "drifting: times moved {:+.0f}% during the run",
    "let the machine settle or cool, and use `compare` to judge differences"};
inline constexpr Kind still_warming{"times were still falling after the warm-up",
                                    "raise --warmup or --time"};
inline constexpr Kind gpu_throttled{
    "the GPU was throttled ({}), so its speed depends on its load and cooling",
    "for steady times lock its clock with `nvidia-smi -lgc`"};
inline constexpr Kind gpu_shared{"the GPU was shared with {}",
                                 "stop what nvidia-smi lists, or pass another --gpu"};
inline constexpr Kind over_quota{
    "it has {} where the container's quota of processors is {:g}, so its throughput is what the "
    "quota sustains, and its times hold only for calls that come no faster",
    "lower --threads, or raise the quota"};
inline constexpr Kind throttled{
    "the container's quota throttled it while it was timed",
    "lower --threads, stop the container's other programs, or raise the quota"};
inline constexpr Kind noisy_machine{
    "noisy machine: other programs or the hypervisor took {:.0f}% of the processors",
    "stop them, or give infermeter cores of its own with `taskset`"};
inline constexpr Kind governor{"the clock speed follows the {} governor",
                               "for steadier times run `cpupower frequency-set -g performance`"};

}  // namespace infermeter::warning
