#include "backends/onnxruntime/session.hpp"

#include <algorithm>

#include "backends/onnxruntime/artifact.hpp"
#include "backends/onnxruntime/binding.hpp"
#include "backends/onnxruntime/load.hpp"
#include "backends/onnxruntime/options.hpp"
#include "backends/onnxruntime/placement.hpp"
#include "backends/onnxruntime/profiler.hpp"
#include "backends/onnxruntime/values.hpp"
#include "base/files.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/onnx_file.hpp"

namespace infermeter {
namespace {

int64_t thread_count() { return std::ssize(list_folder("/proc/self/task")); }

std::vector<std::string> outputs_to_bind(const Ort::Session& session, const SessionConfig& config) {
  std::vector<std::string> names =
      config.outputs.empty() ? session.GetOutputNames() : config.outputs;
  for (const auto& [input, output] : config.state) {
    if (std::ranges::count(names, output) == 0) names.push_back(output);
  }
  return names;
}

Ort::MemoryInfo device_memory(GpuApi api, int64_t index) {
  return {api == GpuApi::cuda ? "Cuda" : "Hip", OrtDeviceAllocator, static_cast<int>(index),
          OrtMemTypeDefault};
}

// Buffers of its own on a loaded model, which any number of threads may run at once.
class SharingSession final : public Session {
 public:
  SharingSession(const Session& owner, std::unique_ptr<Binding> binding)
      : owner_(owner), binding_(std::move(binding)) {}

  void set_inputs(const TensorMap& inputs) override {
    translated([&] { binding_->set_inputs(inputs); });
  }
  TensorMap outputs() override {
    return translated([&] { return binding_->outputs(); });
  }
  Effective effective() const override { return owner_.effective(); }

 private:
  void launch() override {
    translated([&] { binding_->run(); });
  }

  template <class Step>
  static std::invoke_result_t<Step> translated(const Step& step) try {
    return step();
  } catch (const Ort::Exception& error) {
    rethrow(error);
  }

  const Session& owner_;
  std::unique_ptr<Binding> binding_;
};

class OnnxRuntimeSession final : public Session {
 public:
  OnnxRuntimeSession(const OnnxRuntime& runtime, const SessionConfig& config)
      : runtime_(runtime), config_(config), provider_(find_provider(runtime, config)) {
    if (provider_.api) device_ = open_provider_gpu(runtime, provider_, config);
    const bool shares_stream = provider_.api == GpuApi::cuda;
    Ort::SessionOptions options =
        session_options(runtime, config, shares_stream ? device_->stream() : nullptr);
    if (const auto& plugin = provider_.plugin) {
      effective_.gpu =
          plugin->adapter + (plugin->is_software ? ", a software adapter on the CPU" : "");
      effective_.driver = plugin->driver;
      effective_.software_adapter = plugin->is_software;
    }
    if (provider_.chooses_precision(config))
      effective_.pipeline = "TensorRT chose each layer's precision";
    if (!provider_.is_cpu()) placement_.emplace(runtime, options);
    if (config.profile) profiler_.emplace(provider_, config, options);
    const int64_t threads_before = thread_count();
    session_ = load_session(runtime, config, options);
    // No call returns the pool's size, so count its threads. The caller's thread works too. Other
    // providers start threads that are no part of the pool.
    effective_.threads = provider_.is_cpu() ? thread_count() - threads_before + 1 : config.threads;
    effective_.optimization = applied_optimization(session_, config);
    effective_.device = config.device;
    if (placement_) placement_->describe(session_, provider_, config, effective_);

    const std::vector<std::string> outputs = outputs_to_bind(session_, config);
    binding_ = device_ ? bind_on_device(session_, outputs, config, *device_,
                                        device_memory(*provider_.api, config.gpu.index),
                                        shares_stream, effective_.cpu_inputs)
                       : bind_on_host(session_, outputs, config.state, !provider_.is_cpu());
  }

  void set_inputs(const TensorMap& inputs) override try {
    binding_->set_inputs(inputs);
  } catch (const Ort::Exception& error) {
    rethrow(error);
  }

  TensorMap outputs() override try {
    return binding_->outputs();
  } catch (const Ort::Exception& error) {
    rethrow(error);
  }

  Effective effective() const override {
    Effective effective = effective_;
    effective.runtime_version = runtime_.version;
    effective.library = runtime_.library.path();
    effective.precision = precision();
    for (const auto& [key, value] : config_.runtime.options) {
      if (!key.starts_with(provider_option_prefix) && key != plugin_option)
        effective.options[key] = value;
    }
    for (const auto& [key, value] : provider_options(provider_, config_)) {
      // The folder is gone when the command ends.
      if (value.empty() || value != config_.engine_folder)
        effective.options[std::string(provider_option_prefix) + key] = value;
    }
    for (const auto& [key, value] : fallback_options(provider_, config_)) {
      effective.options["fallback." + key] = value;
    }
    binding_->describe(effective);
    return effective;
  }

  Signature signature() const override { return signature_of(session_); }

  std::optional<double> device_ms() override try {
    return binding_->device_ms();
  } catch (const Ort::Exception& error) {
    rethrow(error);
  }

  std::vector<Kernel> kernels() override try {
    return profiler_ ? profiler_->finish(session_, runtime_, config_) : std::vector<Kernel>();
  } catch (const Ort::Exception& error) {
    rethrow(error);
  }

  std::unique_ptr<Session> another_stream() override try {
    // Calls on one session share its pool, so a stream that is to have threads needs its own.
    if (!provider_.is_cpu() || effective_.threads > 1) return nullptr;
    ++effective_.streams;
    return std::make_unique<SharingSession>(
        *this, bind_on_host(session_, outputs_to_bind(session_, config_), config_.state, false));
  } catch (const Ort::Exception& error) {
    rethrow(error);
  }

 private:
  void launch() override try { binding_->run(); } catch (const Ort::Exception& error) {
    rethrow(error);
  }

  // Not part of the constructor, to keep reading an artifact out of the load time.
  std::string precision() const {
    const Precision written = config_.artifact_path.empty()
                                  ? config_.precision
                                  : precision_of(load_onnx(config_.artifact_path).model);
#ifdef __x86_64__
    // The CPU provider has no 16-bit arithmetic here: it widens such tensors to fp32 and back.
    if (provider_.is_cpu() && is_half(written)) return "fp32";
#endif
    if (provider_.api == GpuApi::cuda && config_.gpu.tf32 && written == Precision::fp32)
      return "tf32";
    return std::string(name_of(written));
  }

  const OnnxRuntime& runtime_;
  SessionConfig config_;
  Provider provider_;
  Effective effective_;
  std::unique_ptr<Device> device_;
  std::optional<NodePlacement> placement_;
  std::optional<Profiler> profiler_;
  Ort::Session session_{nullptr};
  std::unique_ptr<Binding> binding_;
};

}  // namespace

std::unique_ptr<Session> make_onnxruntime_session(const OnnxRuntime& runtime,
                                                  const SessionConfig& config) try {
  return std::make_unique<OnnxRuntimeSession>(runtime, config);
} catch (const Ort::Exception& error) {
  rethrow(error);
}

}  // namespace infermeter
