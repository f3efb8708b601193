#include "runtime/gpu/gpu_runtime.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "base/error.hpp"
#include "runtime/locate.hpp"

namespace infermeter {
namespace {

// Both vendors number these alike.
constexpr int out_of_memory = 2;
constexpr int stub_library = 34;
constexpr int insufficient_driver = 35;
constexpr int no_device = 100;

// A function that loads a library, or throws UnsupportedError.
using Candidate = std::function<Library()>;

std::vector<Candidate> candidates_for(GpuApi api) {
  const bool cuda = api == GpuApi::cuda;
  // Machines without the vendor's development files have the versioned names only.
  const auto names = cuda ? std::array{"libcudart.so.13", "libcudart.so.12", "libcudart.so"}
                          : std::array{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"};
  // A runtime's streams mean nothing to another copy of the library than the one that it loaded.
  for (const char* name : names) {
    if (Library::is_loaded(name)) return {[name] { return Library(name); }};
  }
  std::vector<Candidate> candidates;
  if (cuda) {
    for (const char* folder : {"nvidia/cu13/lib", "nvidia/cuda_runtime/lib"}) {
      candidates.emplace_back(
          [folder] { return load_runtime({.folder = folder, .library = "libcudart.so"}, ""); });
    }
  }
  const Path home = toolkit_folder(api);
  for (const Path& folder : {Path(), home / "lib64", home / "lib"}) {
    for (const char* name : names) {
      candidates.emplace_back([file = folder / name] { return Library(file); });
    }
  }
  return candidates;
}

std::string no_library(GpuApi api) {
  return api == GpuApi::cuda
             ? "the CUDA runtime (libcudart) was not found; run `pip install nvidia-cuda-runtime`, "
               "or set CUDA_PATH to a CUDA toolkit"
             : "the HIP runtime (libamdhip64) was not found; install ROCm, or set ROCM_PATH to it";
}

std::string no_cuda_gpu(const GpuRuntime& runtime, int status) {
  int driver = 0;
  runtime.driver_get_version.function(&driver);
  if (driver == 0 || status == stub_library) {
    return "no NVIDIA driver was found, so CUDA has no GPU; install the driver, or start the "
           "container with --gpus all";
  }
  if (status == insufficient_driver) {
    return fmt::format(
        "the NVIDIA driver supports CUDA {}.{}, too old for {}; update the driver, or install an "
        "older CUDA runtime",
        driver / 1000, driver % 1000 / 10, runtime.library.path().string());
  }
  return fmt::format("CUDA sees no GPU ({}); check nvidia-smi and CUDA_VISIBLE_DEVICES",
                     runtime.error_text(status));
}

std::string no_hip_gpu(const GpuRuntime& runtime, int status) {
  if (std::error_code error; !std::filesystem::exists("/dev/kfd", error)) {
    return "no AMD GPU driver was found (/dev/kfd is missing), so ROCm has no GPU; install the "
           "amdgpu driver, or pass /dev/kfd and /dev/dri to the container";
  }
  return fmt::format(
      "ROCm sees no GPU ({}); check rocminfo, HIP_VISIBLE_DEVICES and that you may open /dev/kfd",
      runtime.error_text(status));
}

}  // namespace

std::string GpuRuntime::error_text(int status) const {
  return library.function<const char*(int)>(api == GpuApi::cuda ? "cudaGetErrorString"
                                                                : "hipGetErrorString")(status);
}

void GpuRuntime::fail(std::string_view function, int status) const {
  // Left in place, the error would be blamed on a runtime's next launch.
  get_last_error.function();
  throw RunError(fmt::format("{} failed: {}{}", function, error_text(status),
                             status == out_of_memory ? "; pass a smaller --batch" : ""));
}

Path toolkit_folder(GpuApi api) {
  if (const char* named = std::getenv(api == GpuApi::cuda ? "CUDA_PATH" : "ROCM_PATH"))
    return named;
  return api == GpuApi::cuda ? "/usr/local/cuda" : "/opt/rocm";
}

GpuRuntime load_gpu_runtime(GpuApi api) {
  std::string cause = no_library(api);
  for (const Candidate& load : candidates_for(api)) {
    try {
      GpuRuntime runtime{api, load()};
      int count = 0;
      int status = runtime.get_device_count.function(&count);
      if (status == 0 && count > 0) return runtime;
      if (status == 0) status = no_device;
      cause = api == GpuApi::cuda ? no_cuda_gpu(runtime, status) : no_hip_gpu(runtime, status);
      // Only a driver that is too old for this library might do better with another.
      if (status != insufficient_driver) break;
    } catch (const UnsupportedError&) {
      continue;
    }
  }
  throw UnsupportedError(cause);
}

}  // namespace infermeter
