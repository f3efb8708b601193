#include "runtime/gpu/buffers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/checks.hpp"

namespace infermeter {

DeviceBuffers::DeviceBuffers(DeviceMemory& device, const GpuSettings& settings, StateLinks state)
    : device_(device), settings_(settings), state_(std::move(state)) {}

void DeviceBuffers::set_inputs(const TensorMap& inputs) {
  for (const auto& [name, tensor] : inputs) {
    if (tensor.type == ElementType::string) {
      throw UnsupportedError(fmt::format(
          "input {} holds strings, which a GPU cannot; pass --device cpu", quote(name)));
    }
  }
  for (const auto& [name, tensor] : inputs) {
    Buffer& input = inputs_[name];
    input.port = {name, tensor.type, tensor.shape};
    input.size_bytes = tensor.bytes.size();
    input.address = grow(input.device, input.size_bytes, true);
    input.transferred = settings_.time_transfers && !state_.contains(name);
    if (input.transferred) {
      std::ranges::copy(tensor.bytes.view(),
                        static_cast<char*>(grow(input.host, input.size_bytes, false)));
    }
    device_.copy(input.address, tensor.bytes.data(), input.size_bytes, Direction::to_device);
    // The caller may free the tensor as soon as this returns, or throws for the next one.
    device_.wait();
  }
}

void* DeviceBuffers::input_address(const std::string& name) const {
  const auto input = inputs_.find(name);
  if (input == inputs_.end()) throw RunError("input " + quote(name) + " was given no value");
  return input->second.address;
}

void* DeviceBuffers::add_output(const Port& port) {
  void* address = reserve_output(port.name, byte_size(port.type, port.shape));
  set_output(port, address);
  return address;
}

void* DeviceBuffers::reserve_output(const std::string& name, size_t size_bytes) {
  return grow(outputs_[name].device, size_bytes, true);
}

void DeviceBuffers::set_output(const Port& port, void* address) {
  Buffer& output = outputs_[port.name];
  output.port = port;
  output.size_bytes = byte_size(port.type, port.shape);
  output.address = address;
  output.transferred =
      settings_.time_transfers &&
      std::ranges::none_of(state_, [&](const auto& link) { return link.second == port.name; });
  if (output.transferred) grow(output.host, output.size_bytes, false);
}

void DeviceBuffers::before_compute() {
  for (const auto& [name, input] : inputs_) {
    if (!input.transferred) continue;
    device_.copy(input.address, input.host.memory.get(), input.size_bytes, Direction::to_device);
  }
}

void DeviceBuffers::after_compute() {
  for (const auto& [name, output] : outputs_) {
    if (!output.transferred) continue;
    device_.copy(output.host.memory.get(), output.address, output.size_bytes, Direction::to_host);
  }
  for (const auto& [input, output] : state_) carry(input, output);
}

TensorMap DeviceBuffers::outputs() {
  TensorMap tensors;
  for (const auto& [name, output] : outputs_) {
    std::string bytes(output.size_bytes, '\0');
    if (output.transferred) {
      // What the timed call brought back is what gets checked.
      std::copy_n(static_cast<const char*>(output.host.memory.get()), bytes.size(), bytes.data());
    } else {
      device_.copy(bytes.data(), output.address, bytes.size(), Direction::to_host);
      device_.wait();
    }
    tensors[name] = {output.port.type, output.port.shape, Blob(std::move(bytes)), {}};
  }
  return tensors;
}

void DeviceBuffers::describe(Effective& effective) const {
  const DeviceInfo info = device_.info();
  effective.gpu = info.name;
  effective.driver = info.driver;
  effective.transfers = settings_.time_transfers ? "timed" : "excluded";
  if (settings_.time_transfers) {
    effective.options["host_memory"] = settings_.pinned ? "pinned" : "pageable";
  }
}

void* DeviceBuffers::grow(Room& room, size_t size_bytes, bool on_device) {
  if (room.memory && size_bytes <= room.size_bytes) return room.memory.get();
  if (on_device || settings_.pinned) {
    room.memory = device_.allocate(size_bytes, on_device ? Memory::device : Memory::pinned);
  } else {
    room.memory = std::make_shared<char[]>(std::max<size_t>(size_bytes, 1));
  }
  room.size_bytes = size_bytes;
  return room.memory.get();
}

void DeviceBuffers::carry(const std::string& input, const std::string& output) {
  const auto to = inputs_.find(input);
  // Runtimes drop an input that no node reads.
  if (to == inputs_.end()) return;
  const auto from = outputs_.find(output);
  if (from == outputs_.end()) {
    throw RunError(fmt::format("there is no output {} to feed input {}; correct --state",
                               quote(output), quote(input)));
  }
  check_state_link(to->second.port, from->second.port);
  if (to->second.address == from->second.address) return;
  device_.copy(to->second.address, from->second.address, to->second.size_bytes,
               Direction::within_device);
}

}  // namespace infermeter
