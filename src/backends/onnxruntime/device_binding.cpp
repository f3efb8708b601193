#include <fmt/format.h>

#include "backends/onnxruntime/binding.hpp"
#include "backends/onnxruntime/bound_run.hpp"
#include "backends/onnxruntime/values.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/gpu/buffers.hpp"

namespace infermeter {
namespace {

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

std::unique_ptr<Binding> bind_on_device(Ort::Session& session,
                                        const std::vector<std::string>& outputs,
                                        const SessionConfig& config, Device& device,
                                        Ort::MemoryInfo memory, bool shares_stream,
                                        const std::vector<std::string>& cpu_inputs) {
  return std::make_unique<DeviceBinding>(session, outputs, config, device, std::move(memory),
                                         shares_stream, cpu_inputs);
}

}  // namespace infermeter
