#pragma once

// The table of warnings: for each kind, its text and its remedy. A caller gives the kind and what
// fills its places, as in `record.warn(warning::threads_differ, ran, asked)`. How much
// each matters, and which are only notes, is in warning_order.cpp.

#include <fmt/format.h>

#include "result/warning.hpp"

namespace infermeter::warning {

using Kind = WarningKind;

// These come worded: from a saved result, a data set or a hazard of the graph.
inline constexpr Kind general{"{}"};

inline constexpr Kind data_set{"{}"};
inline constexpr Kind hazard{"{}"};
/// A comparison's `mismatch`.
inline constexpr Kind unlike_work{"{}"};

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
inline constexpr Kind queue_grows{
    "the queue keeps growing, so its latencies would be longer in a longer run",
    "lower --rate, or raise --streams"};
inline constexpr Kind sender_late{
    "one request in a hundred was sent {} late or more, which counts in its latency",
    "close other programs, or leave a core free"};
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

// Inputs and batches.
inline constexpr Kind size_guessed{"the size of {} is a guess, and the time depends on it",
                                   "set it with --shape or --dim"};
inline constexpr Kind inputs_fitted{"the {} of --inputs {} {} to the batch"};
inline constexpr Kind other_sizes{
    "only the first size of --inputs is timed, that of {}; {} of other sizes {}",
    "give one size to a run"};
inline constexpr Kind sizes_unchecked{
    "{} of --inputs went unchecked, as the model is compiled for one size"};
inline constexpr Kind batch_axis_guessed{"the first axis, of size {}, was taken for the batch",
                                         "if it is not, pass --batch-axis"};
inline constexpr Kind mixes_samples{"the file mixes its samples in a batch, {}",
                                    "if its first axis is no batch, pass --batch-axis"};
inline constexpr Kind runs_per_sample{"{} once per sample, which hides the gain of batching: {}{}"};
inline constexpr Kind loops_over_samples{
    "the whole graph runs once per sample, so that it takes all that the original does; a batch "
    "then gains no time",
    "for a batched graph, fix its sizes with --shape, --dim or --value"};
inline constexpr Kind shape_input_frozen{"input {} decides shapes, so it is now a constant: {}"};
inline constexpr Kind guess_fixed{"the rewrite fixes {} at the guess {}",
                                  "choose its size with --shape or --dim"};

// Changes of precision.
inline constexpr Kind nothing_converted{
    "the conversion to {} changed nothing, so this is the {} model"};
inline constexpr Kind all_kept{"the conversion to {} changed nothing, so this is the {} model",
                               "{}"};
inline constexpr Kind uncalibrated{
    "speed only: int8 had no calibration data, so its accuracy is unknown",
    "pass --calibration-data"};
inline constexpr Kind calibrated_on_scored{
    "speed only: int8 was calibrated on the very data that scores it, which flatters its accuracy",
    "pass --calibration-data"};
inline constexpr Kind calibration_lacks_input{
    "the calibration data lacks the input {}, so that is calibrated on random values",
    "add it, or pass --state or --value"};
inline constexpr Kind already_quantised{"the model is already quantised, so it runs as it is",
                                        "to calibrate it, pass its float32 original"};
inline constexpr Kind conversion_refused{"{} refused the model with every node converted: {}"};
inline constexpr Kind no_node_to_keep{
    "--keep-fp32 names {}, and the model has no such node or operator"};
inline constexpr Kind dropped_on_scored{
    "--max-drop chose its nodes on the very data that scores them", "pass --calibration-data"};
inline constexpr Kind target_unchecked{"it was checked on ONNX Runtime's CPU provider only, as {}",
                                       "check it where it will run, with `bench --source`"};
inline constexpr Kind bf16_simulated{
    "ONNX Runtime has no bf16 kernels for it here, so its values were checked in simulation only"};
inline constexpr Kind half_error{"{}", "pass --max-error"};
inline constexpr Kind written_by_force{"--force wrote it, though {}"};
inline constexpr Kind slower_than_fp32{
    "{} is slower than fp32 here, taking {:.2f} times as long: {}"};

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

// Outputs.
inline constexpr Kind output_differs{"output {} differs from the reference {}",
                                     "check it before you deploy this"};
inline constexpr Kind unlike_reference{"{}", "check it before you deploy this"};
inline constexpr Kind outputs_unchecked{"the outputs were not checked, as {}"};
inline constexpr Kind outputs_empty{"every output is empty, so the inputs may not suit the model",
                                    "try --inputs"};
inline constexpr Kind output_nan{"output {} holds NaN, so the inputs may not suit the model",
                                 "try --inputs"};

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

// `profile`.
inline constexpr Kind device_time_differs{
    "the kernels sum to {}, but the device's clock reads {}; either the runtime waits for the GPU "
    "within a call, or the profile lacks kernels"};
inline constexpr Kind idle_includes_transfers{"the rest of a call is transfers as well as launches",
                                              "pass --transfers excluded to tell them apart"};
inline constexpr Kind kernel_sum_differs{
    "the kernels sum to {:.2f} times the unprofiled latency, or {} {} for each: {}"};
inline constexpr Kind kernels_without_nodes{"an artifact's kernels cannot be led back to nodes",
                                            "profile its ONNX model for that"};
inline constexpr Kind profiled_outputs_wrong{
    "the outputs are wrong under the profiler, so other kernels may have run there"};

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
inline constexpr Kind unlike_profile{"{} of the time is {}: {}"};
inline constexpr Kind check_elsewhere{
    "the profile is of another machine or runtime version, so the check compares unlike things"};
inline constexpr Kind speed_corrected{
    "it took {} now, as the machine is {} than in calibration; the check allows for that"};
inline constexpr Kind entries_skipped{"in {}, skipped {}"};

// `tune`.
inline constexpr Kind settings_skipped{"the search skipped {}"};
/// That one of `settings_skipped` which is not routine, since the GPU might have won.
inline constexpr Kind gpu_not_searched{"the search skipped {} on cuda: {}"};
inline constexpr Kind asked_but_skipped{"despite its flags, the search skipped {}"};
inline constexpr Kind cases_skipped{"the search skipped {} {}"};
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
