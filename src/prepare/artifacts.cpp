#include "prepare/artifacts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <set>

#include "base/tensor_pack.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// `compile` marks the file in its metadata, which lies near the end.
bool is_optimised_onnx(const std::string& path) {
  constexpr size_t tail_bytes = 4096;
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return false;
  const Blob bytes = map_file(path);
  return contains(bytes.view().substr(bytes.size() - std::min(bytes.size(), tail_bytes)),
                  optimization_key);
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
  const Environment& machine = runtimes.host().machine();
  const RunIdentity run = runtimes.identify(config);
  std::string key = fmt::format(
      "{} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", machine.infermeter_version, machine.cpu,
      machine.instruction_sets, model_digest, config.backend, run.runtime, run.op_libraries,
      runtime_state(config.runtime.library), config.device, run.device, config.precision,
      config.threads, config.optimization, config.input_shapes, config.gpu.tf32);
  for (const auto& [input, range] : config.shape_ranges)
    key += fmt::format(" {} {} {} {}", input, range.least, range.usual, range.most);
  return key + fmt::format(" {}", run.build);
}

void store_or_warn(const ArtifactCache& cache, const std::string& key, const Path& file,
                   Seconds time, Record& record) try {
  cache.store(key, file, time);
} catch (const RunError& error) {
  record.warn(warning::not_cached, error.what());
}

}  // namespace

std::optional<std::string> backend_of_artifact(const Runtimes& runtimes, const std::string& path) {
  const std::string extension = lower(Path(path).extension().string());
  if (extension.empty() || (extension == ".onnx" && !is_optimised_onnx(path))) return std::nullopt;
  for (const auto& [backend, can] : runtimes.settings().capabilities) {
    if (extension == can.artifact_extension || can.other_extensions.contains(extension))
      return backend;
  }
  return std::nullopt;
}

Artifact open_artifact(Runtimes& runtimes, const std::string& path, SessionConfig config) {
  Artifact artifact{std::filesystem::absolute(path), digest(map_file(path))};
  config.runtime = runtimes.runtime(config.backend);
  config.artifact_path = artifact.path;
  config.precision = Precision::fp32;
  runtimes.check_device(config);
  try {
    Reply reply = runtimes.start_worker()->load(config);
    artifact.precision = parse_precision(reply.effective.precision);
    artifact.signature = std::move(reply.signature);
  } catch (const CaseFailure& failure) {
    if (failure.is_at_limit()) throw;
    throw InputError(fmt::format("cannot use {}: {}", quote(path), failure.what()));
  }
  return artifact;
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
  Seconds time{};
  runtimes.watched().read_steadily(record.point, [&] {
    for (const Path& file : list_folder(folder)) {
      if (!kept.contains(file.filename())) std::filesystem::remove_all(file);
    }
    const auto worker = runtimes.start_compiler();
    worker->load(task.config);
    worker->first_run(task.inputs);
    time = worker->busy_time();
  });
  TensorMap built;
  for (const Path& file : list_folder(folder)) {
    if (kept.contains(file.filename()) || !std::filesystem::is_regular_file(file)) continue;
    const Blob bytes = map_file(file);
    built[file.filename()] = {ElementType::uint8, {static_cast<int64_t>(bytes.size())}, bytes, {}};
  }
  record.compilation = {to_ms(built.empty() ? earlier.value_or(time) : time),
                        earlier && built.empty()};
  if (built.empty()) return;
  const ScratchFile fresh(runtimes.scratch().new_path(".pack"));
  write_pack(fresh.path(), built);
  store_or_warn(cache, key, fresh.path(), time, record);
}

CachedCompilation::CachedCompilation(Runtimes& runtimes, const ArtifactCache& cache,
                                     const SessionConfig& config, const std::string& model_digest,
                                     Path target)
    : runtimes_(runtimes),
      request_{.action = Action::compile, .config = config, .targets = {target}},
      cache_(cache),
      key_(cache_key(runtimes, config, model_digest)),
      target_(std::move(target)),
      earlier_(cache.fetch(key_, target_)) {
  if (earlier_) return;
  worker_ = runtimes.start_compiler();
  worker_->send(request_);
}

void CachedCompilation::finish(Record& record) {
  if (earlier_) {
    record.compilation = {to_ms(*earlier_), true};
    return;
  }
  Seconds time{};
  const auto compile = [&] {
    const auto begun = std::move(worker_);
    time = from_ms(
        (begun ? begun->receive(Action::compile) : runtimes_.start_compiler()->ask(request_))
            .elapsed_ms);
  };
  // The key stands for the model as it was when the run began.
  runtimes_.watched().read_steadily(record.point, compile, start_);
  record.compilation = {to_ms(time), false};
  store_or_warn(cache_, key_, target_, time, record);
}

}  // namespace infermeter
