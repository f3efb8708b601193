#include <cstring>

#include "backends/onnxruntime/binding.hpp"
#include "backends/onnxruntime/bound_run.hpp"
#include "backends/onnxruntime/values.hpp"

namespace infermeter {
namespace {

class HostBinding final : public Binding {
 public:
  HostBinding(Ort::Session& session, const std::vector<std::string>& outputs, StateLinks state,
              bool uploads)
      : run_(session, outputs, host_memory()), state_(std::move(state)), uploads_(uploads) {}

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
  StateLinks state_;
  bool uploads_;
  std::map<std::string, Ort::Value> inputs_;
  std::vector<Copy> state_copies_;
};

}  // namespace

std::unique_ptr<Binding> bind_on_host(Ort::Session& session,
                                      const std::vector<std::string>& outputs, StateLinks state,
                                      bool uploads) {
  return std::make_unique<HostBinding>(session, outputs, std::move(state), uploads);
}

}  // namespace infermeter
