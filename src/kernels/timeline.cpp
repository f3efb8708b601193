#include "kernels/timeline.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/json.hpp"
#include "result/axes.hpp"

namespace infermeter {
namespace {

// Viewers round to nanoseconds and drop a slice that overlaps the one before it. Multiples of an
// eighth of a microsecond are whole nanoseconds and add up exactly.
double to_us(double ms) { return std::round(ms * 8000) / 8; }

std::string title_of(size_t row, const Case& point) {
  std::string title = fmt::format("{}: {}", row + 1, point.model);
  for (const Axis& axis : axes()) {
    if (!axis.is_rate()) title += fmt::format(", {} {}", axis.name, axis.text(point));
  }
  return point.dims.empty() ? title : title + ", " + format_dim_sizes(point.dims);
}

Json details_of(const KernelRow& kernel) {
  Json details = {{"kernel", kernel.name}, {"nodes", kernel.nodes}, {"ms", kernel.ms}};
  if (kernel.interval) {
    details["ci_low_ms"] = kernel.interval->low;
    details["ci_high_ms"] = kernel.interval->high;
  }
  if (!kernel.precision.empty()) details["precision"] = kernel.precision;
  if (kernel.flops) details["flops"] = *kernel.flops;
  if (kernel.bytes) details["bytes"] = *kernel.bytes;
  return details;
}

void add_row(size_t row, const Record& record, Json& events) {
  const size_t process = row + 1;
  // Perfetto takes threads with one number for the same thread, whatever their process.
  const size_t kernel_track = 1'000'000 + 2 * row;
  const size_t call_track = kernel_track + 1;
  const auto add = [&](const char* phase, size_t track, const std::string& name, Json details) {
    events.push_back({{"ph", phase},
                      {"pid", process},
                      {"tid", track},
                      {"name", name},
                      {"args", std::move(details)}});
  };
  add("M", kernel_track, "process_name", {{"name", title_of(row, record.point)}});
  add("M", kernel_track, "thread_name", {{"name", "kernels, under the profiler"}});
  add("M", call_track, "thread_name", {{"name", "call, unprofiled"}});

  const double call_ms = record.summary->latency.median.value;
  add("X", call_track, "unprofiled call", {{"ms", call_ms}});
  events.back().update({{"cat", "call"}, {"ts", 0}, {"dur", to_us(call_ms)}});
  double start_ms = 0;
  for (const KernelRow& kernel : record.kernels) {
    add("X", kernel_track, kernel.op, details_of(kernel));
    const double start_us = to_us(start_ms);
    start_ms += kernel.ms;
    events.back().update(
        {{"cat", "kernel"}, {"ts", start_us}, {"dur", to_us(start_ms) - start_us}});
  }
}

}  // namespace

std::string write_timeline(const Result& result) {
  Json events = Json::array();
  for (size_t row = 0; row < result.records.size(); ++row) {
    const Record& record = result.records[row];
    if (record.summary && !record.kernels.empty()) add_row(row, record, events);
  }
  return format_json({{"traceEvents", std::move(events)}, {"displayTimeUnit", "ns"}});
}

}  // namespace infermeter
