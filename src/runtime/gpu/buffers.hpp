#pragma once

#include <map>

#include "runtime/backend.hpp"
#include "runtime/gpu/gpu.hpp"

namespace infermeter {

/// A session's inputs and outputs on a device, and the copies around each call. A call is
/// `before_compute`, the runtime's own work on the device's stream, `after_compute`, and the
/// device's `wait`. Carried state stays on the device, whether transfers are timed or not.
class DeviceBuffers {
 public:
  DeviceBuffers(DeviceMemory& device, const GpuSettings& settings, StateLinks state);

  /// Copies the tensors to the device and waits. Inputs that are left out keep their values. An
  /// input moves only when it grows. Throws UnsupportedError for strings.
  void set_inputs(const TensorMap& inputs);
  void* input_address(const std::string& name) const;

  /// Makes room for an output of a known shape, and returns its address.
  void* add_output(const Port& port);
  /// Makes room for an output that the data sizes; `set_output` must follow. It moves only when it
  /// grows.
  void* reserve_output(const std::string& name, size_t size_bytes);
  /// Says what an output is and where it lies, which may be in the runtime's own memory.
  void set_output(const Port& port, void* address);

  /// Enqueues the uploads, if transfers are timed.
  void before_compute();
  /// Enqueues the downloads, if transfers are timed, and the copies of carried state. Throws
  /// UnsupportedError when state does not fit its input.
  void after_compute();

  /// Copies of the outputs, after a call.
  TensorMap outputs();
  /// Fills in the GPU, its driver and the transfers.
  void describe(Effective& effective) const;

 private:
  struct Room {
    std::shared_ptr<void> memory;
    size_t size_bytes = 0;
  };

  struct Buffer {
    Port port;
    size_t size_bytes = 0;
    void* address = nullptr;
    bool transferred = false;  // in each call
    Room device;
    Room host;
  };

  void* grow(Room& room, size_t size_bytes, bool on_device);
  void carry(const std::string& input, const std::string& output);

  DeviceMemory& device_;
  GpuSettings settings_;
  StateLinks state_;
  std::map<std::string, Buffer> inputs_;
  std::map<std::string, Buffer> outputs_;
};

}  // namespace infermeter
