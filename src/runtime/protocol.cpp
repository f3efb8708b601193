#include "runtime/protocol.hpp"

#include "result/json_fields.hpp"

namespace infermeter {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RuntimeSettings, library, options, op_libraries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuSettings, index, time_transfers, pinned, cuda_graph, tf32,
                                   channels_last)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShapeRange, least, usual, most)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SessionConfig, backend, runtime, model_path, artifact_path,
                                   device, precision, threads, optimization, input_shapes, outputs,
                                   gpu, state, streams, profile, needs_times, shape_ranges,
                                   engine_folder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Round, max_calls, duration_ms, lead_in_ms, cold)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Steps, count, state, output_file)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompileTargets, artifact, source_folder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, action, config, file, round, cpu, steps, targets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Port, name, type, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Signature, inputs, outputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Kernel, name, op, precision, ms, outputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Probe, version, library, devices, warnings, obstacles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, status, reason, probe, effective, elapsed_ms,
                                   peak_memory_mb, times_ns, cpu, device_ms, device, signature,
                                   kernels)

namespace {

// MessagePack, because names and paths need not be UTF-8.
std::string pack(const Json& json) {
  std::string bytes;
  Json::to_msgpack(json, bytes);
  return bytes;
}

}  // namespace

std::string encode(const Request& request) { return pack(request); }

std::string encode(const Reply& reply) {
  Json json = reply;
  if (reply.gpu) json["gpu"] = *reply.gpu;
  return pack(json);
}

Request decode_request(std::string_view message) { return Json::from_msgpack(message); }

Reply decode_reply(std::string_view message) {
  const Json json = Json::from_msgpack(message);
  Reply reply = json;
  if (json.contains("gpu")) reply.gpu = json["gpu"].get<GpuReadings>();
  return reply;
}

}  // namespace infermeter
