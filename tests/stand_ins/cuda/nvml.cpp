// NVIDIA's management library. GPU N runs at 1500 + N MHz and draws 200 W, and each process on it
// holds 300 MB.

#include <array>
#include <chrono>

#include "settings.hpp"

using namespace stand_in;

namespace {

enum Status { success = 0, not_found = 6, too_little_room = 7 };

struct Process {
  unsigned pid;
  unsigned long long used_bytes;
  std::array<unsigned, 2> instance_ids;
};

// A GPU's handle points to its clock.
constexpr std::array<unsigned, 4> clocks_mhz = {1500, 1501, 1502, 1503};

}  // namespace

extern "C" {

Status nvmlInit_v2() { return success; }

Status nvmlDeviceGetHandleByPciBusId_v2(const char* address, const unsigned** gpu) {
  for (int index = 0; index < std::ssize(clocks_mhz); ++index) {
    if (pci_address(index) != address) continue;
    *gpu = &clocks_mhz.at(index);
    return success;
  }
  return not_found;
}

Status nvmlDeviceGetClockInfo(const unsigned* gpu, int /*kind*/, unsigned* mhz) {
  *mhz = *gpu;
  return success;
}

Status nvmlDeviceGetCurrentClocksEventReasons(void* /*gpu*/, unsigned long long* mask) {
  *mask = setting("STAND_IN_NVML_REASONS", 0);
  return success;
}

// The caller is the last of them.
Status nvmlDeviceGetComputeRunningProcesses_v3(void* /*gpu*/, unsigned* count, Process* processes) {
  const unsigned room = *count;
  *count = setting("STAND_IN_NVML_PROCESSES", 1);
  if (room < *count) return too_little_room;
  for (unsigned i = 0; i < *count; ++i) {
    processes[i] = {.pid = getpid() + *count - 1 - i, .used_bytes = 300ULL << 20};
  }
  return success;
}

// As a real one does, the counter moves ten times a second.
Status nvmlDeviceGetTotalEnergyConsumption(void* /*gpu*/, unsigned long long* mj) {
  constexpr std::chrono::milliseconds step{100};
  constexpr int64_t watts = 200;
  *mj = std::chrono::steady_clock::now().time_since_epoch() / step * step.count() * watts;
  return success;
}
}
