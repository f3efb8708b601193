#pragma once

#include <optional>

#include "runtime/gpu/device.hpp"

namespace infermeter {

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
