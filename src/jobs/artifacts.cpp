#include "jobs/artifacts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "measure/machine.hpp"
#include "model/graph.hpp"

namespace infermeter {
namespace {

std::string cache_key(Lab& lab, const SessionConfig& config, const std::string& model_digest) {
  const Environment machine = describe_machine();
  std::string key =
      fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", machine.infermeter_version,
                  machine.cpu, machine.instruction_sets, model_digest, config.backend,
                  lab.availability(config.backend).probe->version, config.runtime.library,
                  config.runtime.options, config.device, lab.check_device(config), config.precision,
                  config.threads, config.optimization, config.input_shapes, config.gpu.tf32);
  for (const std::string& library : config.runtime.op_libraries) key += digest(map_file(library));
  return key;
}

}  // namespace

std::optional<std::string> backend_of_artifact(const Lab& lab, const std::string& path) {
  std::string extension = lower(Path(path).extension().string());
  // trtexec takes any name, and these are in common use.
  if (extension == ".plan" || extension == ".trt") extension = ".engine";
  for (const auto& [backend, traits] : lab.settings().traits) {
    if (!extension.empty() && extension != ".onnx" && extension == traits.artifact_extension)
      return backend;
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

Artifact open_artifact(Lab& lab, const std::string& path, SessionConfig config) {
  Artifact artifact{std::filesystem::absolute(path), digest(map_file(path))};
  config.runtime = lab.runtime(config.backend);
  config.artifact_path = artifact.path;
  lab.check_device(config);
  try {
    Reply reply = Worker(lab.settings().limits).ask({.action = Action::load, .config = config});
    artifact.precision = reply.effective.precision;
    artifact.signature = std::move(reply.signature);
  } catch (const CaseFailure& failure) {
    if (failure.is_at_limit()) throw;
    throw InputError(fmt::format("cannot use {}: {}", quote(path), failure.what()));
  }
  return artifact;
}

Seconds compile_model(Lab& lab, const SessionConfig& config, const CompileTargets& targets) {
  WorkerLimits limits = lab.settings().limits;
  limits.timeout = lab.settings().compile_timeout;
  return from_ms(Worker(limits)
                     .ask({.action = Action::compile, .config = config, .targets = targets})
                     .elapsed_ms);
}

void compile_cached(Lab& lab, const ArtifactCache& cache, const SessionConfig& config,
                    const std::string& model_digest, const Path& target, Record& record) {
  const std::string key = cache_key(lab, config, model_digest);
  if (const auto earlier = cache.fetch(key, target)) {
    record.compilation = {to_ms(*earlier), true};
    return;
  }
  const Seconds time = compile_model(lab, config, {target});
  record.compilation = {to_ms(time), false};
  try {
    cache.store(key, target, time);
  } catch (const RunError& error) {
    record.warn(fmt::format(
        "the compiled model was not cached: {}; see --cache-dir and --cache-limit", error.what()));
  }
}

}  // namespace infermeter
