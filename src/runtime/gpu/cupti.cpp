#include "runtime/gpu/cupti.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "base/error.hpp"
#include "runtime/gpu/gpu_runtime.hpp"
#include "runtime/locate.hpp"

namespace infermeter {
namespace {

// Where a kind of record holds its start, with its end behind it, and the number that joins a
// launch to its work. The structures are versioned, but these places are the same in CUDA 12
// and 13.
struct RecordLayout {
  int kind;
  size_t start;
  size_t correlation;
  bool is_launch;
};

constexpr auto record_layouts = std::to_array<RecordLayout>({
    {1, 16, 44, false},   // a copy
    {2, 16, 44, false},   // a fill
    {10, 16, 92, false},  // a kernel, traced without keeping others from running beside it
    {4, 8, 32, true},     // a call of the driver
    {5, 8, 32, true},     // a call of the runtime
});

constexpr size_t record_buffer_bytes = size_t{8} << 20U;
constexpr uint32_t flush_all = 1;

// CUPTI's callbacks carry no pointer of ours, and come on a thread of its own.
struct Received {
  std::mutex mutex;
  std::vector<std::pair<std::unique_ptr<uint8_t[]>, size_t>> buffers;
};

Received& received() {
  static Received all;
  return all;
}

auto take_buffers() {
  const std::scoped_lock lock(received().mutex);
  return std::exchange(received().buffers, {});
}

void give_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = new (std::nothrow) uint8_t[record_buffer_bytes];
  *size = *buffer == nullptr ? 0 : record_buffer_bytes;
  *most_records = 0;
}

void receive_buffer(void* /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                    size_t used) {
  const std::scoped_lock lock(received().mutex);
  received().buffers.emplace_back(buffer, used);
}

template <class Value>
Value field_at(const uint8_t* record, size_t offset) {
  Value value{};
  std::memcpy(&value, record + offset, sizeof value);
  return value;
}

Library load_cupti() {
  const Library cudart = load_gpu_runtime(GpuApi::cuda).library;
  int version = 0;
  cudart.function<int(int*)>("cudaRuntimeGetVersion")(&version);
  const int major = version / 1000;
  if (major != 12 && major != 13) {
    throw UnsupportedError(fmt::format(
        "infermeter reads kernel times from CUPTI 12 and 13, and this is CUDA {}; use `bench`",
        major));
  }
  const Path toolkit = toolkit_folder(GpuApi::cuda);
  std::vector<Path> folders = {cudart.path().parent_path()};
  for (const Path& packages : package_folders())
    folders.push_back(packages / (major == 12 ? "nvidia/cuda_cupti/lib" : "nvidia/cu13/lib"));
  folders.insert(folders.end(), {Path(), toolkit / "extras/CUPTI/lib64", toolkit / "lib64"});
  for (const Path& folder : folders) {
    if (const auto cupti = Library::try_load(folder / fmt::format("libcupti.so.{}", major)))
      return *cupti;
  }
  throw UnsupportedError(fmt::format(
      "a GPU's kernel times need CUPTI (libcupti.so.{}), which was not found; run `pip install {}`",
      major, major == 12 ? "nvidia-cuda-cupti-cu12" : "nvidia-cuda-cupti"));
}

void check_cupti(const Library& cupti, int status) {
  if (status == 0) return;
  const char* reason = "no reason given";
  cupti.function<int(int, const char**)>("cuptiGetResultString")(status, &reason);
  throw UnsupportedError(fmt::format(
      "CUPTI cannot record this GPU's kernels ({}); stop any other profiler, and install a "
      "nvidia-cuda-cupti that is no newer than the driver",
      reason));
}

}  // namespace

std::vector<Busy> busy_by_span(std::span<const HostSpan> spans, std::vector<DeviceWork> work) {
  std::vector<Busy> busy(spans.size());
  std::vector<int64_t> counted_until(spans.size(), std::numeric_limits<int64_t>::min());
  std::ranges::sort(work, {}, &DeviceWork::start_ns);
  for (const DeviceWork& each : work) {
    const auto owner = std::find_if(
        std::ranges::lower_bound(spans, each.launched_ns, {}, &HostSpan::end_ns), spans.end(),
        [&](const HostSpan& span) { return span.start_ns <= each.launched_ns; });
    if (owner == spans.end()) continue;
    const auto index = static_cast<size_t>(owner - spans.begin());
    ++busy[index].launches;
    const int64_t from = std::max(each.start_ns, counted_until[index]);
    if (each.end_ns <= from) continue;
    busy[index].ms += static_cast<double>(each.end_ns - from) / 1e6;
    counted_until[index] = each.end_ns;
  }
  return busy;
}

ActivityRecorder::ActivityRecorder(bool needs_all) : cupti_(load_cupti()), needs_all_(needs_all) {
  using Register = int(decltype(&give_buffer), decltype(&receive_buffer));
  check_cupti(cupti_, cupti_.function<Register>("cuptiActivityRegisterCallbacks")(give_buffer,
                                                                                  receive_buffer));
  for (const RecordLayout& layout : record_layouts)
    check_cupti(cupti_, cupti_.function<int(int)>("cuptiActivityEnable")(layout.kind));
}

ActivityRecorder::~ActivityRecorder() {
  for (const RecordLayout& layout : record_layouts)
    cupti_.function<int(int)>("cuptiActivityDisable")(layout.kind);
  cupti_.function<int(uint32_t)>("cuptiActivityFlushAll")(flush_all);
  take_buffers();
}

std::vector<DeviceWork> ActivityRecorder::take() {
  check_cupti(cupti_, cupti_.function<int(uint32_t)>("cuptiActivityFlushAll")(flush_all));
  size_t dropped = 0;
  cupti_.function<int(void*, uint32_t, size_t*)>("cuptiActivityGetNumDroppedRecords")(nullptr, 0,
                                                                                      &dropped);
  auto* next = cupti_.function<int(uint8_t*, size_t, uint8_t**)>("cuptiActivityGetNextRecord");
  std::unordered_map<uint32_t, int64_t> launches;
  std::vector<std::pair<uint32_t, DeviceWork>> ran;
  for (const auto& [buffer, used] : take_buffers()) {
    for (uint8_t* record = nullptr; next(buffer.get(), used, &record) == 0;) {
      const auto* layout =
          std::ranges::find(record_layouts, field_at<int>(record, 0), &RecordLayout::kind);
      if (layout == record_layouts.end()) continue;
      const auto start = field_at<int64_t>(record, layout->start);
      const auto end = field_at<int64_t>(record, layout->start + sizeof start);
      const auto correlation = field_at<uint32_t>(record, layout->correlation);
      if (layout->is_launch) {
        // The middle is the furthest from the ends of the node that made the call.
        launches[correlation] = start + (end - start) / 2;
      } else {
        ran.push_back({correlation, {0, start, end}});
      }
    }
  }
  std::vector<DeviceWork> work;
  for (const auto& [correlation, each] : ran) {
    const auto launch = launches.find(correlation);
    if (launch == launches.end() || each.start_ns == 0) {
      ++dropped;
    } else {
      work.push_back({launch->second, each.start_ns, each.end_ns});
    }
  }
  if (needs_all_ && dropped > 0) {
    throw RunError(fmt::format(
        "CUPTI lost {} of its records; pass fewer --iterations or a smaller --batch", dropped));
  }
  return work;
}

std::unique_ptr<ActivityRecorder> record_activity(const SessionConfig& config) try {
  return std::make_unique<ActivityRecorder>(config.needs_times);
} catch (const UnsupportedError&) {
  if (config.needs_times) throw;
  return nullptr;
}

}  // namespace infermeter
