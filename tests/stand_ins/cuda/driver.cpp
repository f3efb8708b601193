// The CUDA driver, whose statuses are numbered as the runtime's are.

#include <cstdio>

#include "device.hpp"
#include "memory.hpp"
#include "streams.hpp"

using namespace stand_in;

namespace {

constexpr int no_context = 201;

struct DriverLaunch {
  std::array<unsigned, 7> sizes;
  cudaStream_t stream;
};

cudaError_t give_text(char* text, int room, const std::string& value) {
  return std::snprintf(text, room, "%s", value.c_str()) < 0 ? cudaErrorInvalidValue : cudaSuccess;
}

}  // namespace

extern "C" {

cudaError_t cuInit() { return gpu_count() > 0 ? cudaSuccess : cudaErrorNoDevice; }
cudaError_t cuDriverGetVersion(int* version) { return give(version, driver_version()); }
cudaError_t cuDeviceGetCount(int* count) { return give(count, gpu_count()); }
cudaError_t cuDeviceGet(int* gpu, int index) { return give(gpu, index); }
cudaError_t cuDeviceGetName(char* name, int room) { return give_text(name, room, gpu_name); }
cudaError_t cuDeviceTotalMem_v2(size_t* total) { return give(total, total_bytes()); }
cudaError_t cuDeviceGetAttribute(int* value, int number) { return give(value, attribute(number)); }

cudaError_t cuDeviceGetPCIBusId(char* address, int room, int gpu) {
  return give_text(address, room, pci_address(gpu));
}

int cuCtxGetDevice(int* gpu) { return current_gpu ? give(gpu, *current_gpu) : no_context; }

cudaError_t cuMemGetInfo_v2(size_t* free, size_t* total) {
  *free = free_bytes();
  return give(total, total_bytes());
}

cudaError_t cuGetErrorString(cudaError_t status, const char** text) {
  return give(text, cudaGetErrorString(status));
}
[[gnu::alias("cuGetErrorString")]] decltype(cuGetErrorString) cuGetErrorName;

cudaError_t cuLaunchKernelEx(const DriverLaunch* launch) { return launch_kernel(launch->stream); }

// Those that make a handle.
cudaError_t cuCtxGetCurrent(void** handle) { return give(handle, token()); }
[[gnu::alias("cuCtxGetCurrent")]] decltype(cuCtxGetCurrent) cuDevicePrimaryCtxRetain,
    cuModuleGetFunction, cuModuleLoadData;

// Those that have nothing to do.
cudaError_t cuCtxSetCurrent() { return cudaSuccess; }
[[gnu::alias("cuCtxSetCurrent")]] decltype(cuCtxSetCurrent) cuCtxPopCurrent_v2, cuCtxPushCurrent_v2,
    cuDevicePrimaryCtxRelease_v2, cuFuncSetAttribute, cuModuleUnload;

cudaError_t cuTensorMapEncodeTiled() { return cudaErrorNotSupported; }
}
