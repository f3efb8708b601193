#pragma once

#include <onnxruntime_cxx_api.h>

#include "runtime/backend.hpp"

namespace infermeter {

/// A session's inputs and outputs in host memory. Its methods may throw Ort::Exception.
class HostBinding {
 public:
  /// `session` must outlive this. `outputs` must hold those that carry state.
  HostBinding(Ort::Session& session, std::vector<std::string> outputs, StateLinks state);

  /// Inputs that are left out keep their values, and so their state.
  void set_inputs(const TensorMap& inputs);
  void run();
  TensorMap outputs() const;

 private:
  struct Copy {
    std::span<char> from;
    std::span<char> to;
  };

  void run_with_new_outputs();
  void link_state(std::vector<Ort::Value>& outputs);

  Ort::Session& session_;
  std::vector<std::string> output_names_;
  StateLinks state_;
  Ort::MemoryInfo host_memory_ = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  Ort::RunOptions run_options_;
  Ort::IoBinding binding_;
  std::map<std::string, Ort::Value> inputs_;
  std::vector<Copy> state_copies_;
  bool has_run_ = false;
  bool reuses_outputs_ = false;
};

}  // namespace infermeter
