#pragma once

// The records whose JSON fields are simply their members. Renaming a member changes the format.

#include "base/json.hpp"
#include "result/json_reader.hpp"

#define INFERMETER_NEED(member) io.need(#member, value.member);
#define INFERMETER_FIELD(member) io.field(#member, value.member);
#define INFERMETER_LIST_FIELDS(Type, how, ...)                  \
  void list_fields(auto& io, Is<Type> auto& value) {            \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(how, __VA_ARGS__)) \
  }

/// Lists a struct's members for JsonReader, for JsonWriter and for nlohmann/json.
#define INFERMETER_NEEDED_FIELDS(Type, ...)             \
  NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, __VA_ARGS__) \
  INFERMETER_LIST_FIELDS(Type, INFERMETER_NEED, __VA_ARGS__)
/// The same, where a file may lack any of them.
#define INFERMETER_OPTIONAL_FIELDS(Type, ...)                        \
  NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Type, __VA_ARGS__) \
  INFERMETER_LIST_FIELDS(Type, INFERMETER_FIELD, __VA_ARGS__)

namespace infermeter {

INFERMETER_OPTIONAL_FIELDS(Effective, model, runtime_version, library, device, precision, threads,
                           batch, streams, optimization, options, changes, kernels_by_precision,
                           pipeline, caches, fixed_shapes, gpu, driver, transfers, cpu_nodes,
                           cpu_inputs, software_adapter)

void to_json(Json& json, const GpuReadings& readings);
void from_json(const Json& json, GpuReadings& readings);

inline void to_json(Json& json, const Warnings& warnings) { json = warnings.texts(); }

INFERMETER_OPTIONAL_FIELDS(Digests, model, source, data, runtime)
INFERMETER_NEEDED_FIELDS(Peaks, gflop_per_s, gb_per_s, instruction_set)
INFERMETER_NEEDED_FIELDS(KeptNode, node, op, reason)
INFERMETER_NEEDED_FIELDS(PrecisionChange, from, to, scheme, converted_nodes, flops_share, kept,
                         calibration, calibration_samples, speed_only)

INFERMETER_OPTIONAL_FIELDS(Environment, infermeter_version, date, host, os, cpu, architecture,
                           instruction_sets, logical_cpus, usable_cpus, cpu_quota, memory_mb,
                           governor, runtimes)

}  // namespace infermeter
