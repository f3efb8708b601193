#pragma once

#include <string>
#include <string_view>

#include "base/library.hpp"
#include "runtime/gpu/gpu.hpp"

namespace infermeter {

/// The functions of the CUDA runtime, or HIP's twins of them. They take only numbers and opaque
/// handles, whose binary form has not changed since CUDA 11.4 and ROCm 5, so no header is needed.
struct GpuRuntime {
  GpuApi api;
  Library library;

  /// Takes a name without its `cuda` or `hip`.
  template <class... Arguments>
  struct Call {
    Call(const GpuRuntime& runtime, const std::string& suffix)
        : name((runtime.api == GpuApi::cuda ? "cuda" : "hip") + suffix),
          function(runtime.library.function<int(Arguments...)>(name.c_str())) {}

    std::string name;
    int (*function)(Arguments...);
  };

  Call<int*> get_device_count{*this, "GetDeviceCount"};
  Call<int> set_device{*this, "SetDevice"};
  Call<void*, int> get_device_properties{*this, "GetDeviceProperties"};
  Call<int*, int, int> device_get_attribute{*this, "DeviceGetAttribute"};
  Call<int*> driver_get_version{*this, "DriverGetVersion"};
  Call<> get_last_error{*this, "GetLastError"};
  Call<void**, size_t> malloc{*this, "Malloc"};
  Call<void*> free{*this, "Free"};
  Call<void**, size_t, unsigned> host_alloc{*this,
                                            api == GpuApi::cuda ? "HostAlloc" : "HostMalloc"};
  Call<void*> free_host{*this, api == GpuApi::cuda ? "FreeHost" : "HostFree"};
  Call<void*, const void*, size_t, int, void*> memcpy_async{*this, "MemcpyAsync"};
  Call<void**, unsigned> stream_create{*this, "StreamCreateWithFlags"};
  Call<void*> stream_destroy{*this, "StreamDestroy"};
  Call<void*> stream_synchronize{*this, "StreamSynchronize"};
  Call<void*, void (*)(void*), void*> launch_host_function{*this, "LaunchHostFunc"};
  Call<void**> event_create{*this, "EventCreate"};
  Call<void*> event_destroy{*this, "EventDestroy"};
  Call<void*, void*> event_record{*this, "EventRecord"};
  Call<float*, void*, void*> event_elapsed_time{*this, "EventElapsedTime"};
  Call<void*, int> begin_capture{*this, "StreamBeginCapture"};
  Call<void*, void**> end_capture{*this, "StreamEndCapture"};
  Call<void**, void*, unsigned long long> graph_instantiate{*this, "GraphInstantiateWithFlags"};
  Call<void*, void*> graph_launch{*this, "GraphLaunch"};
  Call<void*> graph_destroy{*this, "GraphDestroy"};
  Call<void*> graph_exec_destroy{*this, "GraphExecDestroy"};

  std::string error_text(int status) const;
  [[noreturn]] void fail(std::string_view function, int status) const;

  /// Throws RunError unless the call succeeds.
  template <class... Arguments>
  void check(const Call<Arguments...>& call, std::type_identity_t<Arguments>... arguments) const {
    if (const int status = call.function(arguments...); status != 0) fail(call.name, status);
  }
};

/// Where CUDA or ROCm is installed, if it is.
Path toolkit_folder(GpuApi api);

/// The vendor's library that is loaded already, or else the first that sees a GPU: those in
/// NVIDIA's wheels, then the system's. Throws UnsupportedError with the cause and the remedy.
GpuRuntime load_gpu_runtime(GpuApi api);

}  // namespace infermeter
