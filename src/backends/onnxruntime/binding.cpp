#include "backends/onnxruntime/binding.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/onnxruntime/values.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/state_link.hpp"

namespace infermeter {

HostBinding::HostBinding(Ort::Session& session, std::vector<std::string> outputs, StateLinks state)
    : session_(session),
      output_names_(std::move(outputs)),
      state_(std::move(state)),
      binding_(session) {}

void HostBinding::set_inputs(const TensorMap& inputs) {
  reuses_outputs_ = false;
  has_run_ = false;
  for (const auto& [name, tensor] : inputs) {
    Ort::Value value = to_value(tensor);
    binding_.BindInput(name.c_str(), value);
    inputs_.insert_or_assign(name, std::move(value));
  }
}

void HostBinding::run() {
  if (reuses_outputs_) {
    try {
      session_.Run(run_options_, binding_);
    } catch (const Ort::Exception&) {
      // An output's shape changes from run to run, so it does not fit its buffer.
      reuses_outputs_ = false;
    }
  }
  if (!reuses_outputs_) run_with_new_outputs();
  for (const auto& [from, to] : state_copies_) std::memmove(to.data(), from.data(), from.size());
}

TensorMap HostBinding::outputs() const {
  TensorMap tensors;
  const std::vector<Ort::Value> values = binding_.GetOutputValues();
  for (size_t i = 0; i < values.size(); ++i) collect(output_names_.at(i), values[i], tensors);
  return tensors;
}

// The runtime allocates the outputs, and the binding keeps them for later runs. A sequence or a
// map cannot be filled twice, so a model that has one takes this path every time.
void HostBinding::run_with_new_outputs() {
  binding_.ClearBoundOutputs();
  for (const std::string& name : output_names_) binding_.BindOutput(name.c_str(), host_memory_);
  session_.Run(run_options_, binding_);
  if (has_run_ && state_.empty()) return;
  std::vector<Ort::Value> outputs = binding_.GetOutputValues();
  link_state(outputs);
  if (std::exchange(has_run_, true)) return;
  reuses_outputs_ = std::ranges::all_of(
      outputs, [](const Ort::Value& value) { return value.HasValue() && value.IsTensor(); });
}

void HostBinding::link_state(std::vector<Ort::Value>& outputs) {
  state_copies_.clear();
  for (const auto& [input_name, output_name] : state_) {
    const auto input = inputs_.find(input_name);
    if (input == inputs_.end()) {
      throw RunError("no input " + quote(input_name) + " was fed; check --state");
    }
    Ort::Value& output =
        outputs.at(std::ranges::find(output_names_, output_name) - output_names_.begin());
    check_state_link(port_of(input_name, input->second), port_of(output_name, output));
    const Copy copy{bytes_of(output), bytes_of(input->second)};
    if (!copy.from.empty()) state_copies_.push_back(copy);
  }
}

}  // namespace infermeter
