#include "backends/onnxruntime/session.hpp"

#include <algorithm>

#include "backends/onnxruntime/artifact.hpp"
#include "backends/onnxruntime/binding.hpp"
#include "backends/onnxruntime/load.hpp"
#include "backends/onnxruntime/options.hpp"
#include "backends/onnxruntime/profiler.hpp"
#include "backends/onnxruntime/values.hpp"
#include "base/files.hpp"
#include "model/graph.hpp"
#include "model/onnx_file.hpp"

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

class OnnxRuntimeSession final : public Session {
 public:
  OnnxRuntimeSession(const Ort::Env& environment, Effective identity, const SessionConfig& config)
      : environment_(environment), config_(config), effective_(std::move(identity)) {
    Ort::SessionOptions options = session_options(config);
    if (config.profile) profiler_.emplace(options);
    const int64_t threads_before = thread_count();
    session_ = load_session(environment, config, options);
    // No call returns the pool's size, so count its threads. The caller's thread works too.
    effective_.threads = thread_count() - threads_before + 1;
    effective_.device = "cpu";
    effective_.optimization = applied_optimization(session_, config);
    effective_.options = config.runtime.options;
    binding_.emplace(session_, outputs_to_bind(session_, config), config.state);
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
    // Read here, to keep it out of the load time.
    effective.precision = config_.artifact_path.empty()
                              ? config_.precision
                              : precision_of(load_onnx(config_.artifact_path).model);
#ifdef __x86_64__
    // The CPU provider has no 16-bit arithmetic here: it widens such tensors to fp32 and back.
    if (effective.precision == "fp16" || effective.precision == "bf16")
      effective.precision = "fp32";
#endif
    return effective;
  }

  Signature signature() const override { return signature_of(session_); }

  std::vector<Kernel> kernels() override try {
    return profiler_ ? profiler_->finish(session_, environment_, config_) : std::vector<Kernel>();
  } catch (const Ort::Exception& error) {
    rethrow(error);
  }

 private:
  void launch() override try { binding_->run(); } catch (const Ort::Exception& error) {
    rethrow(error);
  }

  const Ort::Env& environment_;
  SessionConfig config_;
  Effective effective_;
  std::optional<Profiler> profiler_;
  Ort::Session session_{nullptr};
  std::optional<HostBinding> binding_;
};

}  // namespace

std::unique_ptr<Session> make_onnxruntime_session(const Ort::Env& environment, Effective identity,
                                                  const SessionConfig& config) try {
  return std::make_unique<OnnxRuntimeSession>(environment, std::move(identity), config);
} catch (const Ort::Exception& error) {
  rethrow(error);
}

}  // namespace infermeter
