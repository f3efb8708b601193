#include <fmt/format.h>

#include <cstdlib>
#include <thread>

#include "backends/migraphx/session.hpp"
#include "base/error.hpp"
#include "base/scratch.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
#include "runtime/checks.hpp"
#include "runtime/gpu/gpu.hpp"

namespace infermeter {
namespace {

std::string device_of(const std::string& target) { return target == "gpu" ? "rocm" : target; }

std::optional<bool> flag_option(const RuntimeSettings& settings, const std::string& key) {
  const auto text = settings.option(key);
  if (!text) return std::nullopt;
  if (text == "0" || text == "1") return text == "1";
  throw RunError(fmt::format("the migraphx option {} is 0 or 1, not {}", key, quote(*text)));
}

MxrFacts read_artifact(const SessionConfig& config) {
  const std::string& path = config.artifact_path;
  MxrFacts facts = read_mxr_facts(map_file(path).view(), path);
  if (facts.target.empty()) {
    throw UnsupportedError(fmt::format(
        "{} was saved before it was compiled; run `migraphx-driver compile` on it", quote(path)));
  }
  if (const std::string device = device_of(facts.target); device != config.device) {
    throw UnsupportedError(fmt::format("{0} was compiled for {1}, not {2}; pass --device {1}",
                                       quote(path), printable(device), config.device));
  }
  return facts;
}

int64_t threads_in_force(const SessionConfig& config) {
  if (config.device == "rocm") return 1;
  return config.device == "ref" ? std::thread::hardware_concurrency() : config.threads;
}

class MigraphxBackend final : public Backend {
 public:
  std::string_view name() const override { return "migraphx"; }
  Capabilities capabilities() const override {
    return {.default_device = "rocm",
            .usual_gpu = "rocm",
            .needs_graph_facts = true,
            .artifact_extension = ".mxr",
            .compiles_ahead = true};
  }

  Probe probe(const RuntimeSettings& settings) override {
    load(settings);
    Probe probe{.version = identity_.runtime_version,
                .library = identity_.library,
                .bad_options = unknown_options(name(), settings, {"fast_math", "exhaustive_tune"})};
    if (has_target("gpu") && has_gpu(GpuApi::hip)) probe.devices.emplace_back("rocm");
    for (const char* target : {"cpu", "ref"}) {
      if (has_target(target)) probe.devices.emplace_back(target);
    }
    return probe;
  }

  std::string check_device(const SessionConfig& config) override {
    if (!config.artifact_path.empty()) read_artifact(config);
    select_target(config);
    return gpu_ ? artifact_key(gpu_->info()) : "";
  }

  void compile(const SessionConfig& config, const CompileTargets& targets) override {
    const auto target = select_target(config);
    const MigraphxApi& api = *api_;
    const auto options = api.make(api.compile_options_destroy, api.compile_options_create);
    api.call(api.compile_options_set_offload_copy, options.get(), false);
    if (const auto on = flag_option(config.runtime, "fast_math")) {
      api.call(api.compile_options_set_fast_math, options.get(), *on);
    }
    if (const auto on = flag_option(config.runtime, "exhaustive_tune")) {
      api.call(api.compile_options_set_exhaustive_tune_flag, options.get(), *on);
    }
    const auto program = parse(config);
    api.call(api.program_compile, program.get(), target.get(), options.get());
    // MIGraphX does not notice a write that fails, and a failure must leave an earlier file whole.
    Scratch scratch;
    const Blob bytes = api.serialize(program.get(), scratch);
    const MxrFacts facts = read_mxr_facts(bytes.view(), scratch.folder().string());
    if (!facts.padded_operator.empty()) {
      throw UnsupportedError(fmt::format(
          "MIGraphX pads the result of {} to a fixed size, which changes the answers; to time it "
          "all the same, pass an .mxr from migraphx-driver",
          facts.padded_operator));
    }
    AtomicFile file(targets.artifact);
    file.write(bytes);
    file.commit();
  }

  std::unique_ptr<Session> prepare(const SessionConfig& config) override {
    const MxrFacts facts = read_artifact(config);
    select_target(config);
    Effective effective = identity_;
    effective.device = device_of(facts.target);
    effective.precision = config.model_path.empty() ? facts.precision : name_of(config.precision);
    effective.threads = threads_in_force(config);
    effective.optimization = "all";
    effective.pipeline = fmt::format("MIGraphX {}, {} target", facts.version, facts.target);
    if (!config.model_path.empty()) effective.options = config.runtime.options;
    return load_migraphx_session(*api_, config, facts, effective);
  }

 private:
  void load(const RuntimeSettings& settings) {
    if (api_) return;
    api_ = load_migraphx(settings.library);
    identity_.library = api_->library.path();
    identity_.runtime_version = api_->version;
  }

  bool has_target(const char* target) const {
    try {
      api_->make(api_->target_destroy, api_->target_create, target);
      return true;
    } catch (const std::runtime_error&) {
      return false;
    }
  }

  // MIGraphX uses the thread's current GPU.
  MigraphxHandle<mgx::Target> select_target(const SessionConfig& config) {
    const std::string& device = config.device;
    if (device != "rocm" && device != "cpu" && device != "ref") {
      throw UnsupportedError(
          fmt::format("migraphx has no device {}; pass --device rocm, cpu or ref", quote(device)));
    }
    // The CPU target's OpenMP reads this once, as it loads.
    if (device == "cpu") setenv("OMP_NUM_THREADS", std::to_string(config.threads).c_str(), 1);
    load(config.runtime);
    const char* target = device == "rocm" ? "gpu" : device.c_str();
    // This loads the target's own HIP library, which must be the one that opens the GPU.
    if (!has_target(target)) {
      throw UnsupportedError(fmt::format(
          "this MIGraphX cannot load its {0} target; install one that has libmigraphx_{0}",
          target));
    }
    gpu_ = device == "rocm" ? open_gpu(GpuApi::hip, config.gpu.index) : nullptr;
    return api_->make(api_->target_destroy, api_->target_create, target);
  }

  MigraphxHandle<mgx::Program> parse(const SessionConfig& config) const {
    if (!config.runtime.op_libraries.empty()) {
      throw UnsupportedError("migraphx loads no operator libraries; use --backend ort");
    }
    const MigraphxApi& api = *api_;
    const auto options = api.make(api.onnx_options_destroy, api.onnx_options_create);
    for (const auto& [input, shape] : config.input_shapes) {
      if (shape.empty()) continue;
      std::vector<size_t> sizes(shape.begin(), shape.end());
      api.call(api.onnx_options_set_input_parameter_shape, options.get(), input.c_str(),
               sizes.data(), sizes.size());
    }
    return api.make(api.program_destroy, api.parse_onnx, config.model_path.c_str(), options.get());
  }

  Effective identity_;
  std::optional<MigraphxApi> api_;
  std::unique_ptr<Device> gpu_;
};

}  // namespace

std::unique_ptr<Backend> make_migraphx_backend() { return std::make_unique<MigraphxBackend>(); }

}  // namespace infermeter
