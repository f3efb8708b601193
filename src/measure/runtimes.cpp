#include "measure/runtimes.hpp"

#include "base/host.hpp"
#include "base/tensor_pack.hpp"
#include "base/text.hpp"
#include "measure/observer.hpp"
#include "runtime/locate.hpp"

namespace infermeter {
namespace {

// Leaves room for this process, and for what a worker takes between two looks at it.
constexpr double usable_share_of_memory = 0.8;

// The user's limits are meant for models, and can be too tight for a cold start.
WorkerLimits start_limits(const RuntimesSettings& settings) {
  return {.timeout = std::max(settings.limits.timeout, Seconds(30))};
}

// The bundled build keeps errors comparable, whatever is measured. But a build that the user names
// may have operators that it lacks, and an operator library was made for the user's build.
RuntimeSettings reference_runtime(Runtimes& runtimes) {
  const auto& given = runtimes.settings().runtimes;
  const auto own = given.find("ort");
  const bool needs_own =
      own != given.end() && (!own->second.library.empty() || !own->second.op_libraries.empty());
  const auto bundled = bundled_onnxruntime();
  return bundled && !needs_own ? RuntimeSettings{.library = *bundled} : runtimes.runtime("ort");
}

}  // namespace

Runtimes::Runtimes(RuntimesSettings settings) : settings_(std::move(settings)) {
  if (settings_.limits.memory_bytes == 0) {
    settings_.limits.memory_bytes = usable_share_of_memory * available_memory_bytes();
  }
}

const Availability& Runtimes::availability(const std::string& backend) {
  if (const auto known = probed_.find(backend); known != probed_.end()) return known->second;
  Availability found;
  try {
    Worker worker(start_limits(settings_));
    const SessionConfig config{.backend = backend, .runtime = settings_.runtimes[backend]};
    found.probe = worker.ask({.action = Action::probe, .config = config}).probe;
  } catch (const CaseFailure& failure) {
    found = {std::nullopt, failure.status, failure.what()};
  }
  return probed_[backend] = found;
}

RuntimeSettings Runtimes::runtime(const std::string& backend) {
  const Availability& found = availability(backend);
  if (!found.probe) throw CaseFailure(found.status, found.reason);
  RuntimeSettings runtime = settings_.runtimes[backend];
  runtime.library = found.probe->library;
  return runtime;
}

std::string Runtimes::check_device(const SessionConfig& config) {
  const std::string key = join(
      {config.backend, config.device, std::to_string(config.gpu.index), config.artifact_path}, " ");
  if (!devices_.contains(key)) {
    try {
      devices_.emplace(key, Worker(start_limits(settings_))
                                .ask({.action = Action::check_device, .config = config})
                                .device);
    } catch (const CaseFailure& failure) {
      devices_.emplace(key, failure);
    }
  }
  if (const auto* failure = std::get_if<CaseFailure>(&devices_.at(key))) throw *failure;
  return std::get<std::string>(devices_.at(key));
}

SessionConfig Runtimes::reference_config(const Path& model, std::vector<std::string> outputs,
                                         std::string optimization) {
  SessionConfig config{.backend = "ort",
                       .runtime = reference_runtime(*this),
                       .model_path = model,
                       .threads = default_threads(allowed_cpus()),
                       .optimization = std::move(optimization),
                       .outputs = std::move(outputs)};
  // Nothing here is timed, and an idle pool that spins would slow the work between the calls.
  config.runtime.options = {{"session.force_spinning_stop", "1"}};
  return config;
}

Reference::Reference(Runtimes& runtimes, SessionConfig config)
    : runtimes_(runtimes), config_(std::move(config)) {
  load();
}

Reference::Reference(Runtimes& runtimes, const Path& model, std::vector<std::string> outputs)
    : Reference(runtimes, runtimes.reference_config(model, std::move(outputs))) {}

void Reference::load() {
  worker_ = std::make_unique<Worker>(runtimes_.settings().limits);
  worker_->ask({.action = Action::load, .config = config_});
}

TensorMap Reference::run(const TensorMap& inputs) {
  const ScratchFile pack(runtimes_.scratch().new_path(".pack"));
  write_pack(pack.path(), inputs);
  return run(pack.path());
}

TensorMap Reference::run(const Path& input_pack) {
  if (!worker_->alive()) load();
  return run_once(*worker_, input_pack, runtimes_.scratch());
}

}  // namespace infermeter
