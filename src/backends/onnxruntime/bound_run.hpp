#pragma once

#include <onnxruntime_cxx_api.h>

#include "runtime/backend.hpp"

namespace infermeter {

/// Runs a session into outputs that the runtime allocates once, and that are then used again for as
/// long as they fit. Its methods may throw Ort::Exception.
class BoundRun {
 public:
  /// Numeric tensors go to `memory`, and other outputs to the host. `session` must outlive this.
  BoundRun(Ort::Session& session, const std::vector<std::string>& outputs, Ort::MemoryInfo memory);

  const Ort::MemoryInfo& memory() const { return memory_; }
  void bind_input(const std::string& name, const Ort::Value& value);
  /// For inputs of new shapes, or whose values may size the outputs.
  void forget_outputs();
  /// Returns whether the outputs are new ones. Unless the providers `finish`, their work may still
  /// be on its stream.
  bool run(bool finish = true);
  /// Waits until the providers have written the outputs.
  void wait() { binding_.SynchronizeOutputs(); }
  /// Of the last run. They share their elements with the runtime's.
  std::map<std::string, Ort::Value> outputs() const;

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

Ort::MemoryInfo host_memory();

}  // namespace infermeter
