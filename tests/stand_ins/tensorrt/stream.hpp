#pragma once

#include <cstddef>

namespace infermeter::stand_in {

/// A stream of the CUDA that the process has loaded. The bindings load none: their "device" memory
/// is the host's, and their work is done at once.
struct Stream {
  void* handle = nullptr;

  void copy(void* to, const void* from, size_t size_bytes) const;
  void call(void (*work)(void*), void* argument) const;
  void wait() const;
};

/// Host memory that copies use in their turn on a stream. It is never freed.
char* allocate_pinned(size_t size_bytes);

}  // namespace infermeter::stand_in
