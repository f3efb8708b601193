#include "prepare/artifacts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <set>

#include "base/tensor_pack.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
#include "graph/core/graph.hpp"
#include "runtime/machine.hpp"

namespace infermeter {
namespace {

// `compile` marks the file in its metadata, which lies near the end.
bool is_optimised_onnx(const std::string& path) {
  constexpr size_t tail_bytes = 4096;
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return false;
  const Blob bytes = map_file(path);
  return contains(bytes.view().substr(bytes.size() - std::min(bytes.size(), tail_bytes)),
                  "infermeter.optimization");
}

// A runtime that was rebuilt in place keeps its version, and variables can change what it
// generates.
std::string runtime_state(const std::string& library) {
  std::error_code absent;
  std::set<std::string> parts = {fmt::format(
      "{}", std::filesystem::last_write_time(library, absent).time_since_epoch().count())};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    if (setting.starts_with("MIGRAPHX_") || setting.starts_with("TVM_") ||
        setting.starts_with("NVIDIA_TF32"))
      parts.emplace(setting);
  }
  return fmt::format("{} {}", library, parts);
}

std::string cache_key(Runtimes& runtimes, const SessionConfig& config,
                      const std::string& model_digest) {
  const Environment machine = describe_machine();
  std::string key = fmt::format(
      "{} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", machine.infermeter_version, machine.cpu,
      machine.instruction_sets, model_digest, config.backend,
      runtimes.availability(config.backend).probe->version, runtime_state(config.runtime.library),
      config.runtime.options, config.device, runtimes.check_device(config), config.precision,
      config.threads, config.optimization, config.input_shapes, config.gpu.tf32);
  for (const auto& [input, range] : config.shape_ranges)
    key += fmt::format(" {} {} {} {}", input, range.least, range.usual, range.most);
  for (const std::string& library : config.runtime.op_libraries) key += digest(map_file(library));
  return key;
}

WorkerLimits compile_limits(const Runtimes& runtimes) {
  return {runtimes.settings().compile_timeout, runtimes.settings().limits.memory_bytes};
}

void store_or_warn(const ArtifactCache& cache, const std::string& key, const Path& file,
                   Seconds time, Record& record) try {
  cache.store(key, file, time);
} catch (const RunError& error) {
  record.warn(fmt::format(
      "the compiled model was not cached: {}; see --cache-dir and --cache-limit", error.what()));
}

}  // namespace

std::optional<std::string> backend_of_artifact(const Runtimes& runtimes, const std::string& path) {
  std::string extension = lower(Path(path).extension().string());
  if (extension == ".onnx") return is_optimised_onnx(path) ? std::optional("ort") : std::nullopt;
  // trtexec takes any name, and these are in common use.
  if (extension == ".plan" || extension == ".trt") extension = ".engine";
  for (const auto& [backend, traits] : runtimes.settings().capabilities) {
    if (!extension.empty() && extension == traits.artifact_extension) return backend;
  }
  return std::nullopt;
}

Model Artifact::outline() const {
  Model model;
  for (const Port& port : signature.inputs)
    model.graph.inputs.push_back(declare(port.name, port.type, port.shape));
  for (const Port& port : signature.outputs)
    model.graph.outputs.push_back(declare(port.name, port.type, port.shape));
  return model;
}

Artifact open_artifact(Runtimes& runtimes, const std::string& path, SessionConfig config) {
  Artifact artifact{std::filesystem::absolute(path), digest(map_file(path))};
  config.runtime = runtimes.runtime(config.backend);
  config.artifact_path = artifact.path;
  config.precision = Precision::fp32;
  runtimes.check_device(config);
  try {
    Reply reply =
        Worker(runtimes.settings().limits).ask({.action = Action::load, .config = config});
    artifact.precision = parse_precision(reply.effective.precision);
    artifact.signature = std::move(reply.signature);
  } catch (const CaseFailure& failure) {
    if (failure.is_at_limit()) throw;
    throw InputError(fmt::format("cannot use {}: {}", quote(path), failure.what()));
  }
  return artifact;
}

Seconds compile_model(Runtimes& runtimes, const SessionConfig& config,
                      const CompileTargets& targets) {
  return from_ms(Worker(compile_limits(runtimes))
                     .ask({.action = Action::compile, .config = config, .targets = targets})
                     .elapsed_ms);
}

void build_engines(Runtimes& runtimes, const ArtifactCache& cache, const Task& task,
                   const std::string& model_digest, Record& record) {
  const Path folder = task.config.engine_folder;
  const std::string key = cache_key(runtimes, task.config, model_digest);
  const ScratchFile pack(runtimes.scratch().new_path(".pack"));
  const std::optional<Seconds> earlier = cache.fetch(key, pack.path());
  const TensorMap kept = earlier ? read_pack(pack.path()) : TensorMap();
  for (const auto& [name, file] : kept)
    write_file(folder / Path(name).filename(), file.bytes.view());

  // Only the provider knows whether it can use those, so it runs in any case.
  Worker worker(compile_limits(runtimes));
  worker.ask({.action = Action::load, .config = task.config});
  worker.ask({.action = Action::first_run, .file = task.inputs});
  TensorMap built;
  for (const Path& file : list_folder(folder)) {
    if (kept.contains(file.filename()) || !std::filesystem::is_regular_file(file)) continue;
    const Blob bytes = map_file(file);
    built[file.filename()] = {ElementType::uint8, {static_cast<int64_t>(bytes.size())}, bytes, {}};
  }
  record.compilation = {
      to_ms(built.empty() ? earlier.value_or(worker.busy_time()) : worker.busy_time()),
      earlier && built.empty()};
  if (built.empty()) return;
  const ScratchFile fresh(runtimes.scratch().new_path(".pack"));
  write_pack(fresh.path(), built);
  store_or_warn(cache, key, fresh.path(), worker.busy_time(), record);
}

CachedCompilation::CachedCompilation(Runtimes& runtimes, const ArtifactCache& cache,
                                     const SessionConfig& config, const std::string& model_digest,
                                     Path target)
    : cache_(cache),
      key_(cache_key(runtimes, config, model_digest)),
      target_(std::move(target)),
      earlier_(cache.fetch(key_, target_)) {
  if (earlier_) return;
  worker_.emplace(compile_limits(runtimes))
      .send({.action = Action::compile, .config = config, .targets = {target_}});
}

void CachedCompilation::finish(Record& record) {
  if (earlier_) {
    record.compilation = {to_ms(*earlier_), true};
    return;
  }
  const Seconds time = from_ms(worker_->receive(Action::compile).elapsed_ms);
  record.compilation = {to_ms(time), false};
  store_or_warn(cache_, key_, target_, time, record);
}

}  // namespace infermeter
