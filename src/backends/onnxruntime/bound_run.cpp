#include "backends/onnxruntime/bound_run.hpp"

#include <algorithm>
#include <utility>

#include "backends/onnxruntime/values.hpp"

namespace infermeter {

BoundRun::BoundRun(Ort::Session& session, const std::vector<std::string>& outputs,
                   Ort::MemoryInfo memory)
    : session_(session),
      memory_(std::move(memory)),
      host_memory_(host_memory()),
      binding_(session) {
  const std::vector<Port> declared = signature_of(session).outputs;
  outputs_.reserve(outputs.size());
  for (const std::string& name : outputs) {
    const auto port = std::ranges::find(declared, name, &Port::name);
    outputs_.push_back({name, port == declared.end() || !has_bytes(*port)});
  }
  // A run would take the session's level, which may be verbose.
  finishing_.SetRunLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  enqueuing_.SetRunLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL);
  enqueuing_.AddConfigEntry("disable_synchronize_execution_providers", "1");
}

void BoundRun::bind_input(const std::string& name, const Ort::Value& value) {
  binding_.BindInput(name.c_str(), value);
}

void BoundRun::forget_outputs() {
  reuses_outputs_ = false;
  has_run_ = false;
}

bool BoundRun::run(bool finish) {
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
  // A sequence or a map cannot be filled twice, so a model that has one takes this path every time.
  reuses_outputs_ = std::ranges::all_of(binding_.GetOutputValues(), [](const Ort::Value& value) {
    return value.HasValue() && value.IsTensor();
  });
  return true;
}

std::map<std::string, Ort::Value> BoundRun::outputs() const {
  std::map<std::string, Ort::Value> named;
  std::vector<Ort::Value> values = binding_.GetOutputValues();
  for (size_t i = 0; i < values.size(); ++i)
    named.emplace(outputs_.at(i).name, std::move(values[i]));
  return named;
}

Ort::MemoryInfo host_memory() {
  return Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
}

}  // namespace infermeter
