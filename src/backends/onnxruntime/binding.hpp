#pragma once

#include <onnxruntime_cxx_api.h>

#include "runtime/backend.hpp"
#include "runtime/gpu/gpu.hpp"

namespace infermeter {

/// A session's inputs and outputs, and the copies around each run. Its methods may throw
/// Ort::Exception.
class Binding {
 public:
  virtual ~Binding() = default;

  /// Inputs that are left out keep their values, and so their state.
  virtual void set_inputs(const TensorMap& inputs) = 0;
  /// Returns when the outputs are complete and the state is carried.
  virtual void run() = 0;
  virtual TensorMap outputs() = 0;
  /// As Session::run_on; nothing where it has no quicker way than the three calls above.
  virtual std::optional<TensorMap> run_on(const TensorMap& /*inputs*/) { return std::nullopt; }
  /// As Session::device_ms.
  virtual std::optional<double> device_ms() { return std::nullopt; }
  virtual void describe(Effective& /*effective*/) const {}
};

Ort::MemoryInfo host_memory();

// In both, `session` must outlive the binding, and `outputs` must hold those that carry state.

/// `uploads` is for a provider that may keep copies of the inputs; each run then makes them anew.
std::unique_ptr<Binding> bind_on_host(Ort::Session& session,
                                      const std::vector<std::string>& outputs, StateLinks state,
                                      bool uploads);

/// `memory` is the runtime's name for that of `device`, which must outlive the binding.
/// `shares_stream` says that the provider computes on the device's stream. `cpu_inputs` stay on the
/// host, unless they carry state.
std::unique_ptr<Binding> bind_on_device(Ort::Session& session,
                                        const std::vector<std::string>& outputs,
                                        const SessionConfig& config, Device& device,
                                        Ort::MemoryInfo memory, bool shares_stream = false,
                                        const std::vector<std::string>& cpu_inputs = {});

}  // namespace infermeter
