#include "runtime/gpu/nvml.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>
#include <span>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr int multiprocessor_clock = 1;
constexpr unsigned long long not_available = ~0ULL;

// The other reasons, such as idleness or a clock that the user locked, are no throttling.
constexpr auto throttle_reasons = std::to_array<std::pair<unsigned long long, const char*>>({
    {0x04, "power limit"},
    {0x08, "hardware slowdown"},
    {0x20, "temperature"},
    {0x40, "temperature"},
    {0x80, "power brake"},
});

struct GpuProcess {
  unsigned pid;
  unsigned long long used_bytes;
  std::array<unsigned, 2> instance_ids;
};

// NVML counts GPUs in an order of its own, and ignores CUDA_VISIBLE_DEVICES.
std::optional<std::string> address_of_current_gpu() {
  constexpr const char* name = "libcuda.so.1";
  if (!Library::is_loaded(name)) return std::nullopt;
  const Library driver(name);
  int gpu = 0;
  std::array<char, 32> address{};
  if (driver.function<int(int*)>("cuCtxGetDevice")(&gpu) != 0 ||
      driver.function<int(char*, int, int)>("cuDeviceGetPCIBusId")(
          address.data(), static_cast<int>(address.size()) - 1, gpu) != 0) {
    return std::nullopt;
  }
  return address.data();
}

}  // namespace

std::optional<GpuSensors> GpuSensors::of_current_gpu() try {
  const auto address = address_of_current_gpu();
  if (!address) return std::nullopt;
  const Library nvml("libnvidia-ml.so.1");
  void* gpu = nullptr;
  if (nvml.function<int()>("nvmlInit_v2")() != 0 ||
      nvml.function<int(const char*, void**)>("nvmlDeviceGetHandleByPciBusId_v2")(address->c_str(),
                                                                                  &gpu) != 0) {
    return std::nullopt;
  }
  return GpuSensors(nvml, gpu);
} catch (const UnsupportedError&) {
  return std::nullopt;
}

// Nothing when the driver lacks the function, or the GPU that sensor.
template <class Value, class... Arguments>
std::optional<Value> GpuSensors::ask(const char* function, Arguments... arguments) const try {
  Value value{};
  if (nvml_.function<int(void*, Arguments..., Value*)>(function)(gpu_, arguments..., &value) != 0)
    return std::nullopt;
  return value;
} catch (const UnsupportedError&) {
  return std::nullopt;
}

GpuReadings GpuSensors::read() const {
  GpuReadings readings;
  readings.clock_mhz = ask<unsigned>("nvmlDeviceGetClockInfo", multiprocessor_clock);
  auto mask = ask<unsigned long long>("nvmlDeviceGetCurrentClocksEventReasons");
  // Its name before driver 535.
  if (!mask) mask = ask<unsigned long long>("nvmlDeviceGetCurrentClocksThrottleReasons");
  if (mask) {
    readings.throttled_by.emplace();
    for (const auto& [bit, reason] : throttle_reasons) {
      if ((*mask & bit) != 0) readings.throttled_by->emplace(reason);
    }
  }
  read_processes(readings);
  return readings;
}

void GpuSensors::read_processes(GpuReadings& readings) const {
  using List = std::array<GpuProcess, 256>;
  unsigned count = std::tuple_size_v<List>;
  const auto list = ask<List>("nvmlDeviceGetComputeRunningProcesses_v3", &count);
  // This process is one of them, so an empty list is one that a container hides.
  if (!list || count == 0) return;
  readings.other_processes = count - 1;
  const auto processes = std::span(*list).first(count);
  // Inside a container, the driver may know this process by another number.
  const auto own =
      count == 1 ? processes.begin()
                 : std::ranges::find(processes, static_cast<unsigned>(getpid()), &GpuProcess::pid);
  if (own != processes.end() && own->used_bytes != not_available)
    readings.memory_mb = static_cast<double>(own->used_bytes) / bytes_per_mb;
}

// The counter moves about ten times a second, so the window runs from one of its steps to another.
// Reading it takes milliseconds, which is why another thread does that.
GpuReadings GpuSensors::read_energy(const std::function<double()>& work) const {
  struct Step {
    Clock::time_point time;
    unsigned long long mj;
  };
  const auto next_step = [this]() -> std::optional<Step> {
    const auto counter = [this] {
      return ask<unsigned long long>("nvmlDeviceGetTotalEnergyConsumption");
    };
    const auto give_up = Clock::now() + std::chrono::milliseconds(500);
    for (const auto before = counter(); before && Clock::now() < give_up;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      if (const auto now = counter(); now > before) return Step{Clock::now(), *now};
    }
    return std::nullopt;
  };
  auto watts = std::async(std::launch::async, [&]() -> std::optional<double> {
    // The first step still holds the pause before these calls.
    if (!next_step()) return std::nullopt;
    const auto first = next_step();
    std::this_thread::sleep_for(std::chrono::milliseconds(900));
    const auto last = next_step();
    if (!first || !last) return std::nullopt;
    return static_cast<double>(last->mj - first->mj) / to_ms(last->time - first->time);
  });
  const auto start = Clock::now();
  double calls = work();
  while (watts.wait_for(Seconds(0)) != std::future_status::ready) calls += work();
  const double ms_per_call = to_ms(Clock::now() - start) / calls;
  GpuReadings readings{.power_w = watts.get()};
  if (readings.power_w) readings.energy_mj = *readings.power_w * ms_per_call;
  return readings;
}

}  // namespace infermeter
