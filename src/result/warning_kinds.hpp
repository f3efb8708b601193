#pragma once

// The table of warnings: for each kind, its text and its remedy. A caller gives the kind and what
// fills its places, as in `record.warn(warning::threads_differ, ran, asked)`.

#include <fmt/format.h>

#include "result/warning.hpp"
#include "result/warnings_data.hpp"
#include "result/warnings_graph.hpp"
#include "result/warnings_rows.hpp"
#include "result/warnings_runtimes.hpp"
#include "result/warnings_tune.hpp"

namespace infermeter::warning {

using Kind = WarningKind;

// These come worded: from a saved result, a data set or a hazard of the graph.
inline constexpr Kind general{"{}"};

inline constexpr Kind data_set{"{}"};
inline constexpr Kind hazard{"{}"};
/// A comparison's `mismatch`.
inline constexpr Kind unlike_work{"{}"};

// Inputs and batches.
inline constexpr Kind size_guessed{"the size of {} is a guess, and the time depends on it",
                                   "set it with --shape or --dim"};
inline constexpr Kind inputs_fitted{"the {} of --inputs {} {} to the batch"};
inline constexpr Kind other_sizes{
    "the time is for the size of the first sample in --inputs, which {} have; the {} of other "
    "sizes are {}",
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
                               "--strict-precision converts all that it can"};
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

// Outputs and scores.
inline constexpr Kind output_differs{"output {} differs from the reference {}",
                                     "check it before you deploy this"};
inline constexpr Kind outputs_unchecked{"the outputs were not checked, as {}"};
inline constexpr Kind outputs_empty{"every output is empty, so the inputs may not suit the model",
                                    "try --inputs"};
inline constexpr Kind output_nan{"output {} holds NaN, so the inputs may not suit the model",
                                 "try --inputs"};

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

}  // namespace infermeter::warning
