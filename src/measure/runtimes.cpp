#include "measure/runtimes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "measure/for_worker/onnx_artifact.hpp"
#include "runtime/library_build.hpp"
#include "runtime/locate.hpp"

namespace infermeter {
namespace {

// Leaves room for this process, and for what a worker takes between two looks at it.
constexpr double usable_share_of_memory = 0.8;

// The bundled build keeps errors comparable, whatever is measured. But a build that the user names
// may have operators that it lacks, and an operator library was made for the user's build.
RuntimeSettings reference_runtime(Runtimes& runtimes) {
  const auto& given = runtimes.settings().runtimes;
  const auto own = given.find(reference_backend);
  const bool needs_own =
      own != given.end() && (!own->second.library.empty() || !own->second.op_libraries.empty());
  const auto bundled = bundled_onnxruntime();
  return bundled && !needs_own ? RuntimeSettings{.library = *bundled}
                               : runtimes.runtime(reference_backend);
}

}  // namespace

Runtimes::Runtimes(RuntimesSettings settings, std::unique_ptr<Host> host)
    : settings_(std::move(settings)), host_(std::move(host)) {
  if (settings_.limits.memory_bytes == 0) {
    settings_.limits.memory_bytes = usable_share_of_memory * host_->available_bytes();
  }
  // Only the runtime knows its options, and one that it would ignore must not pass for a setting.
  for (const auto& [backend, given] : std::map(settings_.runtimes)) {
    if (given.options.empty() && given.op_libraries.empty()) continue;
    const auto& probe = availability(backend).probe;
    if (probe && !probe->bad_options.empty()) throw InputError(probe->bad_options.front());
  }
}

// The user's limits are meant for models, and can be too tight for a cold start.
std::unique_ptr<Worker> Runtimes::start_prober() {
  return host_->start({.timeout = std::max(settings_.limits.timeout, Seconds(30))});
}

std::unique_ptr<Worker> Runtimes::start_compiler() {
  return host_->start({settings_.compile_timeout, settings_.limits.memory_bytes});
}

Seconds Runtimes::compile(const SessionConfig& config, const CompileTargets& targets) {
  Seconds time{};
  const auto in_worker = [&](const SessionConfig& staged, const Path& artifact) {
    const Request request{
        .action = Action::compile, .config = staged, .targets = {artifact, targets.source_folder}};
    time = from_ms(start_compiler()->ask(request).elapsed_ms);
  };
  if (capabilities(config.backend).saves_onnx()) {
    save_onnx_artifact(config, availability(config.backend).probe->layout, in_worker,
                       targets.artifact);
  } else {
    in_worker(config, targets.artifact);
  }
  return time;
}

std::string Runtimes::reader_of(std::string_view format) const {
  for (const std::string& backend : settings_.backends) {
    if (capabilities(backend).reads.contains(format)) return backend;
  }
  return default_backend;
}

void Runtimes::check_names(const std::vector<std::string>& backends) const {
  for (const std::string& name : backends) {
    if (name == "all" || has(settings_.backends, name)) continue;
    throw InputError(fmt::format("--backend {} is not known; choose from {} or all", quote(name),
                                 join(settings_.backends, ", ")));
  }
}

const Availability& Runtimes::availability(const std::string& backend) {
  if (const auto known = probed_.find(backend); known != probed_.end()) return known->second;
  Availability found;
  try {
    const SessionConfig config{.backend = backend, .runtime = settings_.runtimes[backend]};
    found.probe = start_prober()->ask({.action = Action::probe, .config = config}).probe;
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
  runtime.needs_graph_facts = capabilities(backend).needs_graph_facts;
  return runtime;
}

std::string Runtimes::check_device(SessionConfig config) {
  config.runtime = runtime(config.backend);
  const std::string key = join(
      {config.backend, config.device, std::to_string(config.gpu.index), config.artifact_path}, " ");
  const Request request{.action = Action::check_device, .config = config};
  return devices_[key].make([&] { return start_prober()->ask(request).device; }).value();
}

RunIdentity Runtimes::identify(const SessionConfig& config) {
  const RuntimeSettings given = runtime(config.backend);
  RunIdentity identity{
      fmt::format("{} {}", availability(config.backend).probe->version, given.options)};
  if (!builds_.contains(config.backend)) {
    watched_.add(config.backend, given.library);
    builds_[config.backend] = describe_build(given.library);
  }
  identity.build = builds_.at(config.backend);
  for (const std::string& library : given.op_libraries) {
    watched_.add(config.backend, library);
    if (!library_digests_.contains(library)) library_digests_[library] = digest(map_file(library));
    identity.op_libraries.push_back(library_digests_[library]);
  }
  try {
    identity.device = check_device(config);
  } catch (const CaseFailure&) {
    // The case will say why.
    return identity;
  }
  return identity;
}

Environment Runtimes::environment(std::span<const Record> records) {
  Environment environment = host_->machine();
  for (const Record& record : records) {
    if (const auto& probe = availability(record.point.backend).probe)
      environment.runtimes[record.point.backend] = probe->version;
  }
  return environment;
}

SessionConfig Runtimes::plain_config(const std::string& backend, int64_t threads) {
  SessionConfig config;
  config.backend = backend;
  config.runtime = runtime(backend);
  config.threads = threads;
  return config;
}

SessionConfig Runtimes::reference_config(const Path& file, const Model& model, bool optimised) {
  SessionConfig config{.backend = reference_backend,
                       .runtime = reference_runtime(*this),
                       .model_path = file,
                       .precision = precision_of(model),
                       .threads = host_->cores(),
                       .optimization = optimised ? "all" : "none",
                       .outputs = names_of(model.graph.outputs)};
  // Nothing here is timed, and an idle pool that spins would slow the work between the calls.
  config.runtime.options = {{"session.force_spinning_stop", "1"}};
  return config;
}

Reference::Reference(Runtimes& runtimes, SessionConfig config)
    : runtimes_(runtimes), config_(std::move(config)) {
  loaded();
}

Reference::Reference(Runtimes& runtimes, const Path& file, const Model& model)
    : Reference(runtimes, runtimes.reference_config(file, model)) {}

Worker& Reference::loaded() {
  if (!worker_ || !worker_->alive()) {
    worker_ = runtimes_.start_worker();
    worker_->load(config_);
  }
  return *worker_;
}

}  // namespace infermeter
