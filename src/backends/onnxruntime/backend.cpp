#include <fmt/format.h>

#include "backends/onnxruntime/artifact.hpp"
#include "backends/onnxruntime/load.hpp"
#include "backends/onnxruntime/option_keys.hpp"
#include "backends/onnxruntime/providers.hpp"
#include "backends/onnxruntime/session.hpp"
#include "base/error.hpp"
#include "base/scratch.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"

namespace infermeter {
namespace {

// Starts the provider and, on a GPU, runs a small model there.
std::string try_device(const OnnxRuntime& runtime, const SessionConfig& config) {
  const Provider provider = find_provider(runtime, config);
  if (provider.is_cpu()) return "";

  Scratch scratch;
  // The user's options may be about the inputs of the real model.
  const SessionConfig trial{
      .model_path = scratch.new_path(".onnx"), .device = config.device, .gpu = config.gpu};
  // A convolution, since recent releases look for cuDNN only when a kernel needs it.
  write_file(trial.model_path, trial_files().at("trial.onnx"));
  if (!provider.api) {
    SessionConfig with_options = trial;
    with_options.runtime.options = config.runtime.options;
    load_session(runtime, with_options, session_options(runtime, with_options));
    return provider.name + (provider.plugin ? " " + provider.plugin->adapter : "");
  }
  // These give the causes that have remedies of their own.
  const DeviceInfo gpu = open_provider_gpu(runtime, provider, config)->info();
  session_options(runtime, trial);
  try {
    const auto session = make_onnxruntime_session(runtime, trial);
    session->set_inputs(
        {{"x", make_tensor(ElementType::float32, {1, 4, 8, 8}, [](int64_t) { return 1; })}});
    session->run();
  } catch (const std::runtime_error& error) {
    throw UnsupportedError(fmt::format(
        "ONNX Runtime cannot run a convolution on {}; {}: {}", gpu.name,
        provider.api == GpuApi::cuda
            ? "see that cuDNN is installed, as by `pip install 'onnxruntime-gpu[cuda,cudnn]'`"
            : "see that its build suits this GPU and this ROCm",
        one_line(error.what())));
  }
  return artifact_key(gpu);
}

class OnnxRuntimeBackend final : public Backend {
 public:
  std::string_view name() const override { return "ort"; }
  Capabilities capabilities() const override {
    return {
        .usual_gpu = "cuda",
        .devices = {{"cuda",
                     {.gpu_flags = {"--cuda-graph", "--channels-last", "--tf32"},
                      .emulates_int8 = true}},
                    {"tensorrt", {.gpu_flags = {"--cuda-graph", "--tf32"}, .builds_engines = true}},
                    {"migraphx", {.builds_engines = true}}},
        .fixes_shapes = false,
        .needs_graph_facts = true,
        .artifact_extension = ".onnx",
        .int8 = Int8Kernels::integer_only,
        .names_missing_kernels = true};
  }

  Probe probe(const RuntimeSettings& settings) override {
    const OnnxRuntime& runtime = load(settings);
    Probe found{runtime.version, runtime.library.path(), {"cpu"}};
    found.layout = host_layout();
    find_devices(runtime, settings, found);
    found.bad_options = unknown_onnxruntime_options(settings, found);
    return found;
  }

  std::string check_device(const SessionConfig& config) override {
    return with_own_errors([&] { return try_device(load(config.runtime), config); });
  }

  void compile(const SessionConfig& config, const CompileTargets& targets) override {
    with_own_errors([&] { save_optimised_graph(load(config.runtime), config, targets.artifact); });
  }

  std::unique_ptr<Session> prepare(const SessionConfig& config) override {
    return make_onnxruntime_session(load(config.runtime), config);
  }

 private:
  const OnnxRuntime& load(const RuntimeSettings& settings) {
    if (!runtime_) runtime_.emplace(load_onnxruntime(settings.library));
    return *runtime_;
  }

  std::optional<OnnxRuntime> runtime_;
};

}  // namespace

std::unique_ptr<Backend> make_onnxruntime_backend() {
  return std::make_unique<OnnxRuntimeBackend>();
}

}  // namespace infermeter
