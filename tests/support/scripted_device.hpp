#pragma once

#include <map>
#include <vector>

#include "runtime/gpu/gpu.hpp"

namespace infermeter {

/// A device in host memory that does nothing until it is waited for, so that a missing wait shows
/// as a wrong value. It refuses a copy whose ends are not where its direction says.
class ScriptedDevice final : public Device {
 public:
  DeviceInfo info() const override { return {"Scripted GPU", "1.0", "sm_0"}; }
  std::shared_ptr<void> allocate(size_t size_bytes, Memory memory) override;
  void copy(void* to, const void* from, size_t size_bytes, Direction direction) override;
  void* stream() const override { return nullptr; }
  void wait() override;
  double time_ms(const std::function<void()>& enqueue) override;
  std::function<void()> capture(const std::function<void()>& enqueue) override;

  /// Enqueues work that takes `ms` on the device's clock.
  void enqueue(std::function<void()> work, double ms);
  bool idle() const { return queue_.empty(); }

  double clock_ms = 0;  ///< each copy takes 1
  std::map<Direction, int> copies;
  std::map<Memory, int> allocations;

 private:
  bool on_device(const void* address, size_t size_bytes) const;

  std::vector<std::function<void()>> queue_;
  std::map<const void*, size_t> device_memory_;
};

}  // namespace infermeter
