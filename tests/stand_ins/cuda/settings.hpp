#pragma once

// The variables that script the stand-in, and the log that it keeps.

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

namespace stand_in {

inline int64_t setting(const char* variable, int64_t usual) {
  const char* text = std::getenv(variable);
  return text == nullptr ? usual : std::strtoll(text, nullptr, 0);
}

inline int gpu_count() { return static_cast<int>(setting("STAND_IN_CUDA_GPUS", 1)); }
inline int driver_version() { return static_cast<int>(setting("STAND_IN_CUDA_DRIVER", 13000)); }
inline size_t total_bytes() { return setting("STAND_IN_CUDA_MEMORY_MB", 2048) << 20; }

/// In a domain that no real machine has, so that a real NVML never knows it.
inline std::string pci_address(int gpu) { return "FFFE:0" + std::to_string(gpu) + ":00.0"; }

/// Nothing is buffered, since a worker may be killed.
inline void log(std::string line) {
  static const int file = [] {
    const char* folder = std::getenv("STAND_IN_CUDA_LOG");
    if (folder == nullptr) return -1;
    const std::string path = std::string(folder) + "/" + std::to_string(getpid());
    return open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  }();
  line += '\n';
  if (file >= 0 && write(file, line.data(), line.size()) < 0) std::abort();
}

}  // namespace stand_in
