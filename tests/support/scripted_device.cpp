#include "support/scripted_device.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace infermeter {

std::shared_ptr<void> ScriptedDevice::allocate(size_t size_bytes, Memory memory) {
  ++allocations[memory];
  auto bytes = std::make_shared<char[]>(size_bytes + 1, '\x7f');
  if (memory == Memory::device) device_memory_[bytes.get()] = size_bytes;
  return {bytes.get(), [this, bytes](void* address) { device_memory_.erase(address); }};
}

void ScriptedDevice::copy(void* to, const void* from, size_t size_bytes, Direction direction) {
  enqueue(
      [=, this] {
        if (on_device(to, size_bytes) == (direction == Direction::to_host) ||
            on_device(from, size_bytes) == (direction == Direction::to_device)) {
          throw RunError("a copy's ends do not match its direction or its size");
        }
        ++copies[direction];
        std::copy_n(static_cast<const char*>(from), size_bytes, static_cast<char*>(to));
      },
      1);
}

void ScriptedDevice::wait() {
  for (const auto& work : std::exchange(queue_, {})) work();
}

double ScriptedDevice::time_ms(const std::function<void()>& enqueue) {
  wait();
  const double start_ms = clock_ms;
  enqueue();
  wait();
  return clock_ms - start_ms;
}

std::function<void()> ScriptedDevice::capture(const std::function<void()>& enqueue) {
  auto earlier = std::exchange(queue_, {});
  enqueue();
  return [this, graph = std::exchange(queue_, std::move(earlier))] {
    queue_.insert(queue_.end(), graph.begin(), graph.end());
  };
}

void ScriptedDevice::enqueue(std::function<void()> work, double ms) {
  queue_.emplace_back([this, work = std::move(work), ms] {
    work();
    clock_ms += ms;
  });
}

bool ScriptedDevice::on_device(const void* address, size_t size_bytes) const {
  const auto found = device_memory_.find(address);
  return found != device_memory_.end() && size_bytes <= found->second;
}

}  // namespace infermeter
