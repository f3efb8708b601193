#pragma once

#include "cuda_runtime_api.h"

namespace stand_in {

/// In the order in which CUDA numbers them.
enum class Place { pageable, pinned, device };

cudaError_t allocate(void** address, size_t size, Place place);
cudaError_t release(void* address);
size_t free_bytes();

Place place_of(const void* address);
/// Where the bytes really lie. A device's address itself can be neither read nor written.
char* bytes_at(const void* address);

}  // namespace stand_in
