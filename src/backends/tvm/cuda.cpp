#include "backends/tvm/cuda.hpp"

#include <fmt/format.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/gpu/gpu.hpp"
#include "runtime/locate.hpp"

namespace infermeter {
namespace {

// What the wheel's CUDA runtime is linked to.
constexpr RuntimePackage cudart{"tvm", "nvidia-cuda-runtime", "nvidia/cu13/lib", "libcudart.so.13"};

// From the driver's cuda.h, and from TVM's device_api.h.
constexpr int capability_major = 75;
constexpr int capability_minor = 76;
constexpr int device_exists = 0;

Library load_driver() {
  if (const auto driver = Library::try_load("libcuda.so.1")) return *driver;
  throw UnsupportedError(
      "there is no NVIDIA driver (libcuda.so.1 did not load); install one, or pass --device cpu");
}

template <class... Arguments>
void ask(const Library& driver, const char* function, Arguments... arguments) {
  const int status = driver.function<int(Arguments...)>(function)(arguments...);
  if (status == 0) return;
  const char* reason = nullptr;
  driver.function<int(int, const char**)>("cuGetErrorString")(status, &reason);
  throw UnsupportedError(fmt::format(
      "the NVIDIA driver has no usable GPU ({}: {}); check nvidia-smi, or pass --device cpu",
      function, reason != nullptr ? reason : fmt::format("error {}", status)));
}

TvmGpu describe_gpu(int64_t index) {
  const Library driver = load_driver();
  int count = 0;
  ask(driver, "cuInit", 0U);
  ask(driver, "cuDeviceGetCount", &count);
  if (index < 0 || index >= count) {
    throw UnsupportedError(fmt::format("there is no GPU {}: the driver shows {}, counted from 0",
                                       index, plural(count, "GPU")));
  }
  int device = 0;
  int major = 0;
  int minor = 0;
  int cuda = 0;
  std::array<char, 256> name{};
  ask(driver, "cuDeviceGet", &device, static_cast<int>(index));
  ask(driver, "cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  ask(driver, "cuDeviceGetAttribute", &major, capability_major, device);
  ask(driver, "cuDeviceGetAttribute", &minor, capability_minor, device);
  ask(driver, "cuDriverGetVersion", &cuda);
  return {name.data(), describe_driver(GpuApi::cuda, cuda), major * 10 + minor, {}};
}

// A build of the user's own may need another CUDA runtime, which the system's loader then finds.
Path load_cudart() {
  try {
    return load_runtime(cudart, "").path().parent_path();
  } catch (const UnsupportedError&) {
    return {};
  }
}

}  // namespace

TvmGpu open_tvm_gpu(const TvmApi& api, int64_t index) {
  TvmGpu gpu = describe_gpu(index);
  gpu.runtime_folder = load_cudart();
  try {
    const Library runtime(api.library().parent_path() / "libtvm_runtime_cuda.so");
  } catch (const UnsupportedError& error) {
    throw UnsupportedError(
        fmt::format("TVM's CUDA runtime did not load ({}); run `pip install apache-tvm {}`",
                    error.what(), cudart.wheel));
  }
  const TvmValue exists =
      api.call("runtime.GetDeviceAttr", {tvm_int(kDLCUDA), tvm_int(index), tvm_int(device_exists)});
  if (exists.any.v_int64 == 0) {
    throw UnsupportedError(fmt::format(
        "TVM's CUDA runtime cannot use the {} with driver {}; install a driver for CUDA 13",
        gpu.name, gpu.driver));
  }
  return gpu;
}

}  // namespace infermeter
