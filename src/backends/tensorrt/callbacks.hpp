#pragma once

#include "backends/tensorrt/declarations.hpp"

// The classes that TensorRT calls back. It finds a method by its place, so the order of the virtual
// functions, the destructors included, is part of the interface.

namespace infermeter::trt {

struct InterfaceInfo {
  const char* kind;
  int32_t major = 1;
  int32_t minor = 0;
};

class Versioned {
 public:
  virtual int32_t language() const noexcept { return 0; }  // C++
  virtual InterfaceInfo info() const noexcept = 0;
  virtual ~Versioned() = default;
};

/// A callback whose table differs between the major versions has both tables.
template <class In10, class In11>
class ForBothMajors : public In10, public In11 {
 public:
  /// The address to give to TensorRT.
  void* as(Major major) {
    if (major == Major::v10) return static_cast<In10*>(this);
    return static_cast<In11*>(this);
  }
};

class Logger10 {
 public:
  virtual void log(Severity severity, const char* message) noexcept = 0;
  virtual ~Logger10() = default;
};

class Logger11 : public Versioned {
 public:
  InterfaceInfo info() const noexcept override { return {"ILogger"}; }
  virtual void log(Severity severity, const char* message) noexcept = 0;
};

using Logger = ForBothMajors<Logger10, Logger11>;

class Profiler10 {
 public:
  virtual void report_layer(const char* name, float ms) noexcept = 0;
  virtual ~Profiler10() = default;
};

class Profiler11 : public Versioned {
 public:
  InterfaceInfo info() const noexcept override { return {"IProfiler"}; }
  virtual void report_layer(const char* name, float ms) noexcept = 0;
};

using Profiler = ForBothMajors<Profiler10, Profiler11>;

class OutputAllocator : public Versioned {
 public:
  InterfaceInfo info() const noexcept override { return {"IOutputAllocator"}; }
  /// What releases before 10 called in place of the next.
  virtual void* reallocate_unordered(const char* name, void* current, uint64_t size_bytes,
                                     uint64_t alignment) noexcept {
    return reallocate(name, current, size_bytes, alignment, nullptr);
  }
  /// Null when there is no room.
  virtual void* reallocate(const char* name, void* current, uint64_t size_bytes, uint64_t alignment,
                           void* stream) noexcept = 0;
  virtual void notify_shape(const char* name, const Dims& dims) noexcept = 0;
};

}  // namespace infermeter::trt
