#pragma once

// The records whose JSON fields are simply their members. Renaming a member changes the format.

#include "base/json.hpp"
#include "result/record.hpp"

namespace infermeter {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Effective, model, runtime_version, library, device,
                                                precision, threads, batch, streams, optimization,
                                                options, changes, kernels_by_precision, pipeline,
                                                caches, gpu, driver, transfers, cpu_nodes,
                                                cpu_inputs, software_adapter)

void to_json(Json& json, const GpuReadings& readings);
void from_json(const Json& json, GpuReadings& readings);

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Peaks, gflop_per_s, gb_per_s, instruction_set)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KeptNode, node, op, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrecisionChange, from, to, scheme, converted_nodes, flops_share,
                                   kept, calibration, calibration_samples, speed_only)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Observation, turn, load_ms, first_run_ms, warmup_ms,
                                                warmup_calls, setup_ms, spent_ms, peak_memory_mb,
                                                calls, median_ms, mean_ms, std_ms, min_ms, max_ms,
                                                device_ms, calls_per_s, round_medians_ms)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Environment, infermeter_version, date, host, os,
                                                cpu, architecture, instruction_sets, logical_cpus,
                                                usable_cpus, memory_mb, governor, runtimes)

}  // namespace infermeter
