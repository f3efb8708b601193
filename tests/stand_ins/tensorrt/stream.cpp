#include "stand_ins/tensorrt/stream.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

namespace infermeter::stand_in {
namespace {

// False when there is no CUDA.
template <class... Arguments>
bool call_cuda(const char* name, Arguments... arguments) {
  void* cuda = dlopen("libcudart.so.13", RTLD_LAZY | RTLD_NOLOAD);
  if (cuda == nullptr) return false;
  if (reinterpret_cast<int (*)(Arguments...)>(dlsym(cuda, name))(arguments...) != 0) std::abort();
  return true;
}

}  // namespace

void Stream::copy(void* to, const void* from, size_t size_bytes) const {
  constexpr int inferred_direction = 4;
  if (call_cuda("cudaMemcpyAsync", to, from, size_bytes, inferred_direction, handle)) return;
  std::memcpy(to, from, size_bytes);
}

void Stream::call(void (*work)(void*), void* argument) const {
  if (!call_cuda("cudaLaunchHostFunc", handle, work, argument)) work(argument);
}

void Stream::wait() const { call_cuda("cudaStreamSynchronize", handle); }

char* allocate_pinned(size_t size_bytes) {
  void* memory = nullptr;
  if (!call_cuda("cudaHostAlloc", &memory, size_bytes, 0U)) return new char[size_bytes];
  return static_cast<char*>(memory);
}

}  // namespace infermeter::stand_in
