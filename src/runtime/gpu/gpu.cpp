#include "runtime/gpu/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <future>

#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/gpu/gpu_runtime.hpp"

namespace infermeter {
namespace {

// The vendors' constants, which agree except for the last two, CUDA's own.
constexpr unsigned non_blocking_stream = 1;
constexpr int thread_local_capture = 1;
constexpr int capability_major = 75;
constexpr int capability_minor = 76;

using Handle = std::shared_ptr<void>;

// Keeps a stream from starting on later work while it lives. A runtime may wait for the stream in
// the middle of a call, so the hold also ends by itself.
class StreamHold {
 public:
  StreamHold(const GpuRuntime& runtime, void* stream) {
    const auto hold = [](void* released) {
      constexpr std::chrono::milliseconds longest{20};
      const std::unique_ptr<std::future<void>> owner(static_cast<std::future<void>*>(released));
      owner->wait_for(longest);
    };
    auto* released = new std::future<void>(release_.get_future());
    if (runtime.launch_host_function.function(stream, hold, released) == 0) return;
    // The time then includes the launches.
    delete released;
    runtime.get_last_error.function();
  }

 private:
  std::promise<void> release_;  // its end makes the future ready
};

class Gpu final : public Device {
 public:
  Gpu(GpuRuntime runtime, int index, std::optional<void*> lent_stream)
      : runtime_(std::move(runtime)), index_(index) {
    runtime_.check(runtime_.set_device, index);
    stream_ = lent_stream
                  ? Handle(*lent_stream, [](void*) {})
                  : make(runtime_.stream_destroy, runtime_.stream_create, non_blocking_stream);
    start_ = make(runtime_.event_destroy, runtime_.event_create);
    end_ = make(runtime_.event_destroy, runtime_.event_create);
  }

  DeviceInfo info() const override {
    // The structure changes with each release, but has always begun with 256 bytes of name.
    alignas(std::max_align_t) std::array<char, 16384> properties{};
    runtime_.check(runtime_.get_device_properties, properties.data(), index_);
    const std::string_view rest =
        std::string_view(properties.data(), properties.size()).substr(256);
    int version = 0;
    runtime_.check(runtime_.driver_get_version, &version);
    return {properties.data(), describe_driver(runtime_.api, version), architecture(rest)};
  }

  Handle allocate(size_t size_bytes, Memory memory) override {
    const size_t size = std::max<size_t>(size_bytes, 1);
    return memory == Memory::device ? make(runtime_.free, runtime_.malloc, size)
                                    : make(runtime_.free_host, runtime_.host_alloc, size, 0U);
  }

  void copy(void* to, const void* from, size_t size_bytes, Direction direction) override {
    if (size_bytes == 0) return;
    runtime_.check(runtime_.memcpy_async, to, from, size_bytes, static_cast<int>(direction),
                   stream());
  }

  void* stream() const override { return stream_.get(); }
  void wait() override { runtime_.check(runtime_.stream_synchronize, stream()); }

  double time_ms(const std::function<void()>& enqueue) override {
    {
      const StreamHold hold(runtime_, stream());
      runtime_.check(runtime_.event_record, start_.get(), stream());
      enqueue();
      runtime_.check(runtime_.event_record, end_.get(), stream());
    }
    wait();
    float ms = 0;
    runtime_.check(runtime_.event_elapsed_time, &ms, start_.get(), end_.get());
    return ms;
  }

  std::function<void()> capture(const std::function<void()>& enqueue) override {
    runtime_.check(runtime_.begin_capture, stream(), thread_local_capture);
    void* recorded = nullptr;
    try {
      enqueue();
    } catch (...) {
      // A stream that is left capturing can run nothing.
      runtime_.end_capture.function(stream(), &recorded);
      if (recorded != nullptr) runtime_.graph_destroy.function(recorded);
      runtime_.get_last_error.function();
      throw;
    }
    runtime_.check(runtime_.end_capture, stream(), &recorded);
    const Handle owner(recorded, runtime_.graph_destroy.function);
    return [this,
            graph = make(runtime_.graph_exec_destroy, runtime_.graph_instantiate, recorded, 0ULL)] {
      runtime_.check(runtime_.graph_launch, graph.get(), stream());
    };
  }

 private:
  // Calls a function whose first argument receives a new object, and owns that object.
  template <class Create, class... Arguments>
  Handle make(const GpuRuntime::Call<void*>& release, const Create& create,
              Arguments... arguments) const {
    void* object = nullptr;
    runtime_.check(create, &object, arguments...);
    return {object, release.function};
  }

  std::string architecture(std::string_view properties) const {
    if (runtime_.api == GpuApi::hip) {
      // HIP gives it only as text, at a place in the structure that moves between releases.
      const size_t start = properties.rfind("gfx");
      return start == std::string_view::npos ? "" : &properties[start];
    }
    int major = 0;
    int minor = 0;
    runtime_.check(runtime_.device_get_attribute, &major, capability_major, index_);
    runtime_.check(runtime_.device_get_attribute, &minor, capability_minor, index_);
    return fmt::format("sm_{}{}", major, minor);
  }

  GpuRuntime runtime_;
  int index_;
  Handle stream_;
  Handle start_;
  Handle end_;
};

}  // namespace

std::unique_ptr<Device> open_gpu(GpuApi api, int64_t index, std::optional<void*> stream) {
  GpuRuntime runtime = load_gpu_runtime(api);
  int count = 0;
  runtime.check(runtime.get_device_count, &count);
  if (index < 0 || index >= count) {
    throw UnsupportedError(fmt::format("there is no GPU {} among the {} in sight; pass --gpu {}{}",
                                       index, count, count > 1 ? "0 to " : "", count - 1));
  }
  return std::make_unique<Gpu>(std::move(runtime), static_cast<int>(index), stream);
}

bool has_gpu(GpuApi api) {
  try {
    load_gpu_runtime(api);
    return true;
  } catch (const UnsupportedError&) {
    return false;
  }
}

std::string describe_driver(GpuApi api, int version) {
  const bool cuda = api == GpuApi::cuda;
  const std::string level =
      cuda ? fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10)
           : fmt::format("HIP {}.{}", version / 10'000'000, version / 100'000 % 100);
  const std::string module =
      read_system_file(cuda ? "/sys/module/nvidia/version" : "/sys/module/amdgpu/version");
  return module.empty() ? level : fmt::format("{} ({})", trim(module), level);
}

std::string artifact_key(const DeviceInfo& info) { return info.name + " " + info.architecture; }

}  // namespace infermeter
