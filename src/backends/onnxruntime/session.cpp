#include "backends/onnxruntime/session.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/onnxruntime/artifact.hpp"
#include "backends/onnxruntime/binding.hpp"
#include "backends/onnxruntime/load.hpp"
#include "backends/onnxruntime/placement.hpp"
#include "backends/onnxruntime/trace.hpp"
#include "backends/onnxruntime/values.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/scratch.hpp"
#include "runtime/gpu/cupti.hpp"

namespace infermeter {
namespace {

// The others may only launch their work.
bool returns_when_done(const Provider& provider) {
  constexpr std::array known = {"CPU", "Xnnpack", "Dnnl", "ACL", "ArmNN", "OpenVINO"};
  return std::ranges::any_of(known,
                             [&](const char* name) { return provider.name.starts_with(name); });
}

// The trace of one session, in a folder that goes with this object. It must outlive the session,
// which writes the trace when it ends.
class Profiler {
 public:
  // Throws UnsupportedError when the kernels' times are needed, and only those of their launches
  // can be had.
  Profiler(const Provider& provider, const SessionConfig& config, Ort::SessionOptions& options)
      : recorder_(provider.api == GpuApi::cuda ? record_activity(config) : nullptr),
        has_times_(recorder_ || (!provider.plugin && returns_when_done(provider))) {
    if (config.needs_times && !has_times_) {
      throw UnsupportedError(fmt::format(
          "on {}, ONNX Runtime shows only how long each kernel takes to launch; use `bench`",
          config.device));
    }
    options.EnableProfiling(scratch_.new_path("").c_str());
  }

  // Ends the trace and gives the last run's kernels.
  std::vector<Kernel> finish(Ort::Session& session, const OnnxRuntime& runtime,
                             const SessionConfig& config) {
    const ScratchFile trace(
        session.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions()).get());
    // The trace has no attributes, and the optimiser makes such nodes out of others.
    Path optimised;
    const auto graph_file = [&] {
      if (optimised.empty())
        save_optimised_graph(runtime, config, optimised = scratch_.new_path(".onnx"));
      return optimised.string();
    };
    const TraceActivity activity{static_cast<int64_t>(session.GetProfilingStartTimeNs()),
                                 recorder_ ? recorder_->take() : std::vector<DeviceWork>()};
    std::vector<Kernel> kernels = kernels_in_trace(map_file(trace.path()).view(), graph_file,
                                                   recorder_ ? &activity : nullptr);
    if (!has_times_) {
      for (Kernel& kernel : kernels) kernel.ms = 0;
    }
    return kernels;
  }

 private:
  Scratch scratch_;
  std::unique_ptr<ActivityRecorder> recorder_;
  bool has_times_;
};

int64_t thread_count() { return std::ssize(list_folder("/proc/self/task")); }

std::vector<std::string> outputs_to_bind(const Ort::Session& session, const SessionConfig& config) {
  std::vector<std::string> names =
      config.outputs.empty() ? session.GetOutputNames() : config.outputs;
  for (const auto& [input, output] : config.state) add_new(names, output);
  return names;
}

Ort::MemoryInfo device_memory(GpuApi api, int64_t index) {
  return {api == GpuApi::cuda ? "Cuda" : "Hip", OrtDeviceAllocator, static_cast<int>(index),
          OrtMemTypeDefault};
}

std::map<std::string, std::string> options_in_force(const Provider& provider,
                                                    const SessionConfig& config) {
  std::map<std::string, std::string> options = config.runtime.options;
  std::erase_if(options, [](const auto& option) {
    return option.first.starts_with(provider_option_prefix) || option.first == plugin_option;
  });
  for (const auto& [key, value] : provider_options(provider, config)) {
    // The folder is gone when the command ends.
    if (value.empty() || value != config.engine_folder)
      options[std::string(provider_option_prefix) + key] = value;
  }
  for (const auto& [key, value] : fallback_options(provider, config))
    options["fallback." + key] = value;
  return options;
}

std::string precision_in_force(const Provider& provider, const SessionConfig& config) {
  const Precision written =
      config.artifact_path.empty() ? config.precision : config.graph.precision;
#ifdef __x86_64__
  // The CPU provider has no 16-bit arithmetic here: it widens such tensors to fp32 and back.
  if (provider.is_cpu() && is_half(written)) return "fp32";
#endif
  if (provider.api == GpuApi::cuda && config.gpu.tf32 && written == Precision::fp32) return "tf32";
  return std::string(name_of(written));
}

// A loaded model, which any number of threads may run at once.
struct SharedModel {
  SharedModel(const OnnxRuntime& loaded, const SessionConfig& asked)
      : runtime(loaded), config(asked), provider(find_provider(runtime, config)) {
    if (provider.api) device = open_provider_gpu(runtime, provider, config);
    Ort::SessionOptions options =
        session_options(runtime, config, shares_stream() ? device->stream() : nullptr);
    if (const auto& plugin = provider.plugin) {
      effective.gpu =
          plugin->adapter + (plugin->is_software ? ", a software adapter on the CPU" : "");
      effective.driver = plugin->driver;
      effective.software_adapter = plugin->is_software;
    }
    if (provider.chooses_precision(config))
      effective.pipeline = "TensorRT chose each layer's precision";
    if (!provider.is_cpu()) placement.emplace(runtime, options);
    if (config.profile) profiler.emplace(provider, config, options);
    const int64_t threads_before = thread_count();
    session = load_session(runtime, config, options);
    if (!config.artifact_path.empty() && !config.graph.fault.empty())
      throw RunError(config.graph.fault);
    // No call returns the pool's size, so count its threads. The caller's thread works too. Other
    // providers start threads that are no part of the pool.
    effective.threads = provider.is_cpu() ? thread_count() - threads_before + 1 : config.threads;
    effective.optimization = applied_optimization(session, config);
    effective.device = config.device;
    effective.precision = precision_in_force(provider, config);
    if (placement) placement->describe(session, provider, config, effective);
    effective.runtime_version = runtime.version;
    effective.library = runtime.library.path();
    effective.options.merge(options_in_force(provider, config));
  }

  bool shares_stream() const { return provider.api == GpuApi::cuda; }

  std::unique_ptr<Binding> bind() {
    const std::vector<std::string> outputs = outputs_to_bind(session, config);
    if (!device) return bind_on_host(session, outputs, config.state, !provider.is_cpu());
    return bind_on_device(session, outputs, config, *device,
                          device_memory(*provider.api, config.gpu.index), shares_stream(),
                          effective.cpu_inputs);
  }

  const OnnxRuntime& runtime;
  SessionConfig config;
  Provider provider;
  Effective effective;
  std::unique_ptr<Device> device;
  std::optional<NodePlacement> placement;
  std::optional<Profiler> profiler;
  Ort::Session session{nullptr};
};

class OnnxRuntimeSession final : public Session {
 public:
  explicit OnnxRuntimeSession(std::shared_ptr<SharedModel> model)
      : model_(std::move(model)), binding_(model_->bind()) {}

  void set_inputs(const TensorMap& inputs) override {
    with_own_errors([&] { binding_->set_inputs(inputs); });
  }

  TensorMap outputs() override {
    return with_own_errors([&] { return binding_->outputs(); });
  }

  TensorMap run_on(const TensorMap& inputs) override {
    auto outputs = with_own_errors([&] { return binding_->run_on(inputs); });
    return outputs ? std::move(*outputs) : Session::run_on(inputs);
  }

  Effective effective() const override {
    Effective effective = model_->effective;
    binding_->describe(effective);
    return effective;
  }

  Signature signature() const override { return signature_of(model_->session); }

  std::optional<double> device_ms() override {
    return with_own_errors([&] { return binding_->device_ms(); });
  }

  std::vector<Kernel> kernels() override {
    if (!model_->profiler) return {};
    return with_own_errors(
        [&] { return model_->profiler->finish(model_->session, model_->runtime, model_->config); });
  }

  std::unique_ptr<Session> another_stream() override {
    // Calls on one session share its pool, so a stream that is to have threads needs its own.
    if (!model_->provider.is_cpu() || model_->effective.threads > 1) return nullptr;
    ++model_->effective.streams;
    return with_own_errors([&] { return std::make_unique<OnnxRuntimeSession>(model_); });
  }

 private:
  void launch() override {
    with_own_errors([&] { binding_->run(); });
  }

  std::shared_ptr<SharedModel> model_;
  std::unique_ptr<Binding> binding_;
};

}  // namespace

std::unique_ptr<Session> make_onnxruntime_session(const OnnxRuntime& runtime,
                                                  const SessionConfig& config) {
  return with_own_errors([&] {
    return std::make_unique<OnnxRuntimeSession>(std::make_shared<SharedModel>(runtime, config));
  });
}

}  // namespace infermeter
