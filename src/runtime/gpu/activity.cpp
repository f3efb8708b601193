#include "runtime/gpu/activity.hpp"

#include <algorithm>
#include <limits>

namespace infermeter {

std::vector<double> busy_ms_by_span(std::span<const HostSpan> spans, std::vector<DeviceWork> work) {
  std::vector<double> busy_ms(spans.size());
  std::vector<int64_t> counted_until(spans.size(), std::numeric_limits<int64_t>::min());
  std::ranges::sort(work, {}, &DeviceWork::start_ns);
  for (const DeviceWork& each : work) {
    const auto owner = std::find_if(
        std::ranges::lower_bound(spans, each.launched_ns, {}, &HostSpan::end_ns), spans.end(),
        [&](const HostSpan& span) { return span.start_ns <= each.launched_ns; });
    if (owner == spans.end()) continue;
    const auto index = static_cast<size_t>(owner - spans.begin());
    const int64_t from = std::max(each.start_ns, counted_until[index]);
    if (each.end_ns <= from) continue;
    busy_ms[index] += static_cast<double>(each.end_ns - from) / 1e6;
    counted_until[index] = each.end_ns;
  }
  return busy_ms;
}

}  // namespace infermeter
