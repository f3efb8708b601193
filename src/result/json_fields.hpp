#pragma once

// The records whose JSON fields are simply their members. Renaming a member changes the format.

#include "base/json.hpp"
#include "result/record.hpp"

namespace infermeter {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Effective, model, runtime_version, library, device,
                                                precision, threads, batch, streams, optimization,
                                                options, changes, kernels_by_precision, pipeline,
                                                caches, fixed_shapes, gpu, driver, transfers,
                                                cpu_nodes, cpu_inputs, software_adapter)

void to_json(Json& json, const GpuReadings& readings);
void from_json(const Json& json, GpuReadings& readings);

inline void to_json(Json& json, const Warnings& warnings) { json = warnings.texts(); }
inline void from_json(const Json& json, Warnings& warnings) {
  warnings = Warnings(json.get<std::vector<std::string>>());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Digests, model, source, data, runtime)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Peaks, gflop_per_s, gb_per_s, instruction_set)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KeptNode, node, op, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrecisionChange, from, to, scheme, converted_nodes, flops_share,
                                   kept, calibration, calibration_samples, speed_only)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Environment, infermeter_version, date, host, os,
                                                cpu, architecture, instruction_sets, logical_cpus,
                                                usable_cpus, cpu_quota, memory_mb, governor,
                                                runtimes)

}  // namespace infermeter
