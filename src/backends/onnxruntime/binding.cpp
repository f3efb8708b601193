#include "backends/onnxruntime/binding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "backends/onnxruntime/values.hpp"
#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "runtime/gpu/buffers.hpp"

namespace infermeter {
namespace {

// Runs a session into outputs that the runtime allocates once, and that are then used again for as
// long as they fit. Its methods may throw Ort::Exception.
class BoundRun {
 public:
  // Numeric tensors go to `memory`, and other outputs to the host. `session` must outlive this.
  BoundRun(Ort::Session& session, const std::vector<std::string>& outputs, Ort::MemoryInfo memory)
      : session_(session),
        memory_(std::move(memory)),
        host_memory_(host_memory()),
        binding_(session) {
    std::set<std::string> numeric;
    for (const Port& port : signature_of(session).outputs) {
      if (has_bytes(port)) numeric.insert(port.name);
    }
    outputs_.reserve(outputs.size());
    for (const std::string& name : outputs) outputs_.push_back({name, !numeric.contains(name)});
    // A run would take the session's level, which may be verbose.
    finishing_.SetRunLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
    enqueuing_.SetRunLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
    enqueuing_.AddConfigEntry("disable_synchronize_execution_providers", "1");
  }

  const Ort::MemoryInfo& memory() const { return memory_; }
  void bind_input(const std::string& name, const Ort::Value& value) {
    binding_.BindInput(name.c_str(), value);
  }

  // For inputs of new shapes, or whose values may size the outputs.
  void forget_outputs() {
    reuses_outputs_ = false;
    has_run_ = false;
  }

  // Returns whether the outputs are new ones. Unless the providers `finish`, their work may still
  // be on its stream.
  bool run(bool finish = true) {
    const Ort::RunOptions& options = finish ? finishing_ : enqueuing_;
    if (reuses_outputs_) {
      try {
        session_.Run(options, binding_);
        return false;
      } catch (const Ort::Exception&) {
        // An output's shape changes from run to run, so it does not fit its buffer.
        reuses_outputs_ = false;
      }
    }
    binding_.ClearBoundOutputs();
    for (const auto& [name, on_host] : outputs_) {
      binding_.BindOutput(name.c_str(), on_host ? host_memory_ : memory_);
    }
    session_.Run(options, binding_);
    if (std::exchange(has_run_, true)) return true;
    // A sequence or a map cannot be filled twice, so a model that has one takes this path every
    // time.
    reuses_outputs_ = std::ranges::all_of(binding_.GetOutputValues(), [](const Ort::Value& value) {
      return value.HasValue() && value.IsTensor();
    });
    return true;
  }

  // Waits until the providers have written the outputs.
  void wait() { binding_.SynchronizeOutputs(); }
  // Of the last run. They share their elements with the runtime's.
  std::map<std::string, Ort::Value> outputs() const {
    std::map<std::string, Ort::Value> named;
    std::vector<Ort::Value> values = binding_.GetOutputValues();
    for (size_t i = 0; i < values.size(); ++i)
      named.emplace(outputs_.at(i).name, std::move(values[i]));
    return named;
  }

 private:
  struct Output {
    std::string name;
    bool on_host;
  };

  Ort::Session& session_;
  std::vector<Output> outputs_;
  Ort::MemoryInfo memory_;
  Ort::MemoryInfo host_memory_;
  Ort::RunOptions finishing_;
  Ort::RunOptions enqueuing_;
  Ort::IoBinding binding_;
  bool has_run_ = false;
  bool reuses_outputs_ = false;
};

// Runs a session on inputs where they lie, with nothing bound.
class PlainRun {
 public:
  PlainRun(Ort::Session& session, std::vector<std::string> outputs)
      : session_(session),
        names_(std::move(outputs)),
        output_names_(map_list(names_, [](const std::string& name) { return name.c_str(); })) {
    options_.SetRunLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  }

  TensorMap run(const TensorMap& inputs) {
    input_names_.clear();
    inputs_.clear();
    outputs_.clear();
    for (const auto& [name, tensor] : inputs) {
      input_names_.push_back(name.c_str());
      inputs_.push_back(view_as_value(tensor, memory_));
    }
    outputs_ = session_.Run(options_, input_names_.data(), inputs_.data(), inputs_.size(),
                            output_names_.data(), output_names_.size());
    TensorMap tensors;
    for (size_t i = 0; i < outputs_.size(); ++i)
      collect(names_[i], outputs_[i], tensors, Bytes::borrowed);
    return tensors;
  }

 private:
  Ort::Session& session_;
  std::vector<std::string> names_;
  std::vector<const char*> output_names_;
  std::vector<const char*> input_names_;
  std::vector<Ort::Value> inputs_;
  std::vector<Ort::Value> outputs_;
  Ort::MemoryInfo memory_ = host_memory();
  Ort::RunOptions options_;
};

class HostBinding final : public Binding {
 public:
  HostBinding(Ort::Session& session, const std::vector<std::string>& outputs, StateLinks state,
              bool uploads)
      : run_(session, outputs, host_memory()),
        plain_(session, outputs),
        state_(std::move(state)),
        uploads_(uploads) {}

  void set_inputs(const TensorMap& inputs) override {
    run_.forget_outputs();
    for (const auto& [name, tensor] : inputs) {
      Ort::Value value = to_value(tensor);
      run_.bind_input(name, value);
      inputs_.insert_or_assign(name, std::move(value));
    }
  }

  void run() override {
    // A provider with memory of its own copies an input when it is bound, not when it runs.
    if (uploads_) {
      for (const auto& [name, value] : inputs_) run_.bind_input(name, value);
    }
    if (run_.run() || state_copies_.size() < state_.size()) link_state();
    for (const auto& [from, to] : state_copies_) {
      if (!from.empty()) std::memmove(to.data(), from.data(), from.size());
    }
  }

  TensorMap outputs() override {
    TensorMap tensors;
    for (const auto& [name, value] : run_.outputs()) collect(name, value, tensors);
    return tensors;
  }

  std::optional<TensorMap> run_on(const TensorMap& inputs) override {
    return uploads_ ? std::nullopt : std::optional(plain_.run(inputs));
  }

  void describe(Effective& effective) const override {
    if (uploads_) effective.transfers = "timed";
  }

 private:
  struct Copy {
    std::span<char> from;
    std::span<char> to;
  };

  void link_state() {
    state_copies_.clear();
    if (state_.empty()) return;
    std::map<std::string, Ort::Value> outputs = run_.outputs();
    for (const auto& [input_name, output_name] : state_) {
      Ort::Value& output = outputs.at(output_name);
      Ort::Value& input = state_input(inputs_, input_name, port_of(output_name, output));
      state_copies_.push_back({bytes_of(output), bytes_of(input)});
    }
  }

  BoundRun run_;
  PlainRun plain_;
  StateLinks state_;
  bool uploads_;
  std::map<std::string, Ort::Value> inputs_;
  std::vector<Copy> state_copies_;
};

// ONNX Runtime (1.32) frees the pinned memory that kernels borrow only in a run that it waits for
// itself. This is rare enough to stay out of a p99.
constexpr int64_t runs_between_clean_ups = 256;

class DeviceBinding final : public Binding {
 public:
  DeviceBinding(Ort::Session& session, const std::vector<std::string>& outputs,
                const SessionConfig& config, Device& device, Ort::MemoryInfo memory,
                bool shares_stream, const std::vector<std::string>& cpu_inputs)
      : device_(device),
        shares_stream_(shares_stream),
        cpu_inputs_(cpu_inputs),
        settings_(config.gpu),
        state_(config.state),
        buffers_(device, config.gpu, config.state),
        run_(session, outputs, std::move(memory)) {}

  void set_inputs(const TensorMap& inputs) override {
    // A graph goes on writing to the outputs that it was captured with.
    if (settings_.cuda_graph && runs_ > 0) {
      check_unchanged(inputs);
    } else {
      run_.forget_outputs();
    }
    TensorMap on_device = inputs;
    for (const std::string& name : cpu_inputs_) {
      if (state_.contains(name) || on_device.erase(name) == 0) continue;
      run_.bind_input(name,
                      inputs_.insert_or_assign(name, to_value(inputs.at(name))).first->second);
    }
    buffers_.set_inputs(on_device);
    for (const auto& [name, tensor] : on_device) {
      Ort::Value value = Ort::Value::CreateTensor(
          run_.memory(), buffers_.input_address(name), tensor.bytes.size(), tensor.shape.data(),
          tensor.shape.size(), static_cast<ONNXTensorElementDataType>(tensor.type));
      inputs_.insert_or_assign(name, std::move(value));
      run_.bind_input(name, inputs_.at(name));
    }
  }

  void run() override {
    buffers_.before_compute();
    // With a stream each, one side waits before the other starts.
    if (!shares_stream_ && settings_.time_transfers) device_.wait();
    const bool cleans_up = ++runs_ % runs_between_clean_ups == 0;
    const bool new_outputs = run_.run(!shares_stream_ || cleans_up);
    if (!shares_stream_) run_.wait();
    finish_call(new_outputs);
  }

  std::optional<double> device_ms() override {
    if (!shares_stream_) return std::nullopt;
    bool new_outputs = false;
    const double ms = device_.time_ms([&] { new_outputs = run_.run(false); });
    finish_call(new_outputs);
    return ms;
  }

  TensorMap outputs() override {
    TensorMap tensors = buffers_.outputs();
    for (const auto& [name, value] : run_.outputs()) {
      if (!tensors.contains(name)) collect(name, value, tensors);
    }
    return tensors;
  }

  void describe(Effective& effective) const override { buffers_.describe(effective); }

 private:
  void finish_call(bool new_outputs) {
    if (new_outputs) adopt_outputs();
    buffers_.after_compute();
    device_.wait();
    // An input that a CPU node reads is copied to the host when it is bound, and only then.
    for (const auto& [input, output] : state_) run_.bind_input(input, inputs_.at(input));
  }

  void check_unchanged(const TensorMap& inputs) const {
    for (const auto& [name, tensor] : inputs) {
      const auto bound = inputs_.find(name);
      const Port port = bound == inputs_.end() ? Port{} : port_of(name, bound->second);
      if (port.type == tensor.type && port.shape == tensor.shape) continue;
      throw RunError(fmt::format("input {} is now {}, but a CUDA graph keeps its first shapes",
                                 quote(name), format_shape(tensor.shape)));
    }
  }

  void adopt_outputs() {
    std::map<std::string, Ort::Value> outputs = run_.outputs();
    for (auto& [name, value] : outputs) {
      const Port port = port_of(name, value);
      if (has_bytes(port)) buffers_.set_output(port, value.GetTensorMutableRawData());
    }
    for (const auto& [input, output] : state_)
      state_input(inputs_, input, port_of(output, outputs.at(output)));
  }

  Device& device_;
  bool shares_stream_;
  std::vector<std::string> cpu_inputs_;
  GpuSettings settings_;
  StateLinks state_;
  DeviceBuffers buffers_;
  std::map<std::string, Ort::Value> inputs_;  // views of the buffers, or the CPU's own
  BoundRun run_;
  int64_t runs_ = 0;
};

}  // namespace

Ort::MemoryInfo host_memory() {
  return Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
}

std::unique_ptr<Binding> bind_on_host(Ort::Session& session,
                                      const std::vector<std::string>& outputs, StateLinks state,
                                      bool uploads) {
  return std::make_unique<HostBinding>(session, outputs, std::move(state), uploads);
}

std::unique_ptr<Binding> bind_on_device(Ort::Session& session,
                                        const std::vector<std::string>& outputs,
                                        const SessionConfig& config, Device& device,
                                        Ort::MemoryInfo memory, bool shares_stream,
                                        const std::vector<std::string>& cpu_inputs) {
  return std::make_unique<DeviceBinding>(session, outputs, config, device, std::move(memory),
                                         shares_stream, cpu_inputs);
}

}  // namespace infermeter
