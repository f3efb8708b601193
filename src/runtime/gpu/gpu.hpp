#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace infermeter {

struct DeviceInfo {
  std::string name;
  std::string driver;
  std::string architecture;  ///< `sm_90`, `gfx942`
};

enum class Memory { device, pinned };
/// The numbers are those of both vendors.
enum class Direction { to_device = 1, to_host = 2, within_device = 3 };

/// Memory that a runtime computes in. Copies are done in order, and are complete only after `wait`.
/// It must outlive what it hands out. Its methods throw RunError.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  virtual DeviceInfo info() const = 0;
  /// Never null, even for no bytes.
  virtual std::shared_ptr<void> allocate(size_t size_bytes, Memory memory) = 0;
  virtual void copy(void* to, const void* from, size_t size_bytes, Direction direction) = 0;
  virtual void wait() = 0;
};

/// One GPU with one stream, which holds the copies and the runtime's work alike.
class Device : public DeviceMemory {
 public:
  /// The vendor's handle, for a runtime to enqueue its work on.
  virtual void* stream() const = 0;

  /// Waits for what `enqueue` puts on the stream, and returns its time by the device's own clock.
  /// The stream is held while it is being filled, so that time spent launching is left out.
  virtual double time_ms(const std::function<void()>& enqueue) = 0;

  /// Records what `enqueue` puts on the stream, without running it, and returns a function that
  /// enqueues it all as one graph. The graph keeps the addresses that it saw.
  virtual std::function<void()> capture(const std::function<void()>& enqueue) = 0;
};

enum class GpuApi { cuda, hip };

/// Opens a GPU and makes it the calling thread's current one. Throws UnsupportedError, with the
/// cause and the remedy, when the vendor's library, the driver or that GPU is missing. It makes a
/// stream, unless it is lent one that outlives it.
std::unique_ptr<Device> open_gpu(GpuApi api, int64_t index, std::optional<void*> stream = {});

/// Whether the vendor's library sees any GPU. It takes no memory there.
bool has_gpu(GpuApi api);

/// `570.86 (CUDA 12.8)`, from the number that the driver gives as its version.
std::string describe_driver(GpuApi api, int version);

/// Text for `Backend::check_device`: it differs between kinds of GPU.
std::string artifact_key(const DeviceInfo& info);

}  // namespace infermeter
