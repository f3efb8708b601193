#include "kernels/kernel_times.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace infermeter {
namespace {

// ONNX Runtime and OpenVINO count whole microseconds.
constexpr double tick_ms = 0.001;

Estimate estimate_time(std::vector<double> times_ms) {
  const bool never_showed = std::ranges::max(times_ms) <= 0;
  // A time below one tick can read 0, which has no logarithm.
  const double shift_ms = std::ranges::min(times_ms) < tick_ms / 100 ? tick_ms : 0;
  for (double& ms : times_ms) ms += shift_ms;
  const Estimate shifted = estimate_over_time(times_ms);
  const double ms = never_showed ? 0 : std::max(shifted.value - shift_ms, 0.0);
  if (!shifted.interval) return {ms};
  const double low = std::min(shifted.interval->low - shift_ms, ms - tick_ms / 2);
  const double high = std::max(shifted.interval->high - shift_ms, ms + tick_ms / 2);
  return {ms, Interval{std::max(low, 0.0), high}};
}

}  // namespace

KernelTimes pool_kernel_times(std::span<const std::vector<Kernel>> processes,
                              const std::function<std::string(const Kernel&)>& identify) {
  KernelTimes pooled;
  std::vector<std::vector<double>> times_ms;  // by kernel, then by process
  std::map<std::tuple<std::string, std::string, int>, size_t> indices;
  for (size_t process = 0; process < processes.size(); ++process) {
    std::map<std::pair<std::string, std::string>, int> seen;
    for (const Kernel& kernel : processes[process]) {
      const std::string identity = identify(kernel);
      const auto [entry, is_new] = indices.try_emplace(
          {kernel.op, identity, seen[{kernel.op, identity}]++}, pooled.kernels.size());
      if (is_new) {
        pooled.kernels.push_back(kernel);
        // OpenVINO does not list a kernel that took less than a tick.
        times_ms.emplace_back(processes.size(), 0.0);
      }
      times_ms[entry->second][process] = kernel.ms;
    }
  }
  for (size_t kernel = 0; kernel < times_ms.size(); ++kernel) {
    const Estimate time = estimate_time(std::move(times_ms[kernel]));
    pooled.kernels[kernel].ms = time.value;
    pooled.intervals.push_back(time.interval);
  }
  return pooled;
}

}  // namespace infermeter
