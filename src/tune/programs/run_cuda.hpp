// Tensors on an NVIDIA GPU, and the copies that surround a call.

#pragma once

#include <cuda_runtime_api.h>

#include "run_support.hpp"

inline const int gpu = settings["gpu"]["index"].number();
// Whether each call copies its inputs in and its outputs back.
inline const bool transfers = settings["gpu"]["transfers"].text == "timed";
inline const bool pinned = settings["gpu"]["pinned"].is_true();
inline const bool cuda_graph = settings["gpu"]["cuda_graph"].is_true();

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

using Memory = std::shared_ptr<void>;

inline Memory device_bytes(size_t size) {
  void* address = nullptr;
  check(cudaMalloc(&address, std::max<size_t>(size, 1)));
  return {address, cudaFree};
}

inline Memory host_bytes(size_t size) {
  if (!transfers || !pinned) return {std::malloc(size), std::free};
  void* address = nullptr;
  check(cudaHostAlloc(&address, std::max<size_t>(size, 1), 0));
  return {address, cudaFreeHost};
}

// A tensor on the GPU. With `transfers` each call copies it from or to `host`, unless it is state.
struct Buffer {
  Memory device, host;
  size_t size = 0, host_size = 0;
  bool is_transferred = false;
  Shape shape;
};

// A CUDA stream and its tensors.
struct Buffers {
  explicit Buffers(const Inputs& inputs) {
    check(cudaSetDevice(gpu));
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (const Input& input : inputs) {
      const size_t size = input.bytes.size();
      Buffer& buffer = in[input.name] = {device_bytes(size),
                                         host_bytes(size),
                                         size,
                                         size,
                                         transfers && state.count(input.name) == 0,
                                         input.shape};
      fill(input, buffer.host.get());
      copy(buffer.device, buffer.host, buffer.size, cudaMemcpyHostToDevice);
    }
    wait();
  }
  Buffers(const Buffers&) = delete;
  ~Buffers() { cudaStreamDestroy(stream); }

  void set_output(const std::string& name, Memory device, const Shape& shape, size_t element_size) {
    const size_t size = count_of(shape) * element_size;
    Buffer& buffer = out[name];
    buffer.shape = shape;
    buffer.device = std::move(device);
    buffer.size = size;
    buffer.is_transferred = transfers;
    for (const auto& link : state) buffer.is_transferred &= link.second != name;
    if (!buffer.is_transferred || size <= buffer.host_size) return;
    buffer.host = host_bytes(size);
    buffer.host_size = size;
  }

  void before_run() const {
    for (const auto& [name, each] : in) {
      if (each.is_transferred) copy(each.device, each.host, each.size, cudaMemcpyHostToDevice);
    }
  }

  void after_run() const {
    for (const auto& [name, each] : out) {
      if (each.is_transferred) copy(each.host, each.device, each.size, cudaMemcpyDeviceToHost);
    }
    for (const auto& [input, output] : state) {
      const Buffer& to = in.at(input);
      if (out.at(output).size != to.size)
        throw std::runtime_error("the state '" + input +
                                 "' changes its size, and its buffer cannot");
      copy(to.device, out.at(output).device, to.size, cudaMemcpyDeviceToDevice);
    }
    wait();
  }

  Output output(const std::string& name) const {
    const Buffer& buffer = out.at(name);
    Output made{buffer.shape, std::string(buffer.size, '\0')};
    if (buffer.is_transferred) {
      std::copy_n(static_cast<const char*>(buffer.host.get()), buffer.size, made.bytes.data());
    } else {
      copy(Memory(Memory(), made.bytes.data()), buffer.device, buffer.size, cudaMemcpyDeviceToHost);
      wait();
    }
    return made;
  }

  void copy(const Memory& to, const Memory& from, size_t size, cudaMemcpyKind kind) const {
    if (size > 0 && to != from) check(cudaMemcpyAsync(to.get(), from.get(), size, kind, stream));
  }

  void wait() const { check(cudaStreamSynchronize(stream)); }

  cudaStream_t stream = nullptr;
  std::map<std::string, Buffer> in, out;
};
