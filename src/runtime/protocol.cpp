#include "runtime/protocol.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/tensor_pack.hpp"
#include "base/text.hpp"
#include "result/json_fields.hpp"

namespace infermeter {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RuntimeSettings, library, options, op_libraries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuSettings, index, time_transfers, pinned, cuda_graph, tf32,
                                   channels_last)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShapeRange, least, usual, most)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GraphFacts, fault, precision, output_ranks, unread_inputs,
                                   computing_nodes, size_nodes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SessionConfig, backend, runtime, model_path, artifact_path,
                                   device, precision, threads, optimization, input_shapes, outputs,
                                   gpu, state, streams, profile, needs_times, shape_ranges,
                                   engine_folder, graph)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Arrivals, rate, is_even, seed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Queueing, rate, span_ms, unserved, utilisation, lag_ms,
                                   worst_lag_ms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Round, max_calls, duration_ms, lead_in_ms, cold, other_bytes,
                                   arrivals)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Steps, count, state, output_file, counts, unread)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompileTargets, artifact, source_folder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, action, config, file, round, cpu, steps, targets,
                                   memory_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Port, name, type, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Signature, inputs, outputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Kernel, name, op, precision, ms, outputs, graph_file, launches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Probe, version, library, devices, obstacles, layout, bad_options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, status, reason, probe, effective, elapsed_ms,
                                   peak_memory_mb, times_ns, cpu, device_ms, device, signature,
                                   kernels, peaks, output_bytes, cpu_ms, service_ms, queueing)

namespace {

// MessagePack, because names and paths need not be UTF-8.
std::string pack(const Json& json) {
  std::string bytes = {static_cast<char>(protocol_version)};
  Json::to_msgpack(json, bytes);
  return bytes;
}

Json unpack(std::string_view message, std::string_view sender) {
  const int version = message.empty() ? 0 : static_cast<uint8_t>(message.front());
  if (version == protocol_version) return Json::from_msgpack(message.substr(1));
  throw RunError(
      fmt::format("the {} speaks version {} of the worker protocol, not {}; build infermeter and "
                  "its worker from the same release",
                  sender, version, protocol_version));
}

}  // namespace

std::string encode(const Request& request) { return pack(request); }

std::string encode(const Reply& reply) {
  Json json = reply;
  if (reply.gpu) json["gpu"] = *reply.gpu;
  return pack(json);
}

Request decode_request(std::string_view message) { return unpack(message, "parent"); }

Reply decode_reply(std::string_view message) try {
  const Json json = unpack(message, "worker");
  Reply reply = json;
  if (json.contains("gpu")) reply.gpu = json["gpu"].get<GpuReadings>();
  return reply;
} catch (const RunError& error) {
  return {.status = Status::failed, .reason = error.what()};
}

}  // namespace infermeter
