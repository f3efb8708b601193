#include "streams.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <mutex>
#include <thread>

#include "memory.hpp"
#include "settings.hpp"

struct CUstream_st {
  std::deque<stand_in::Work> queue;
  stand_in::Clock::time_point busy_until;
  std::unique_ptr<stand_in::Graph> capture;
};

namespace stand_in {
namespace {

using Stream = CUstream_st;

struct Streams {
  std::recursive_mutex mutex;
  std::deque<Stream> all{1};  // the first is the default stream
};

// It is never destroyed, because a runtime waits while the process exits.
Streams& streams() {
  static auto* const only = new Streams;
  return *only;
}

Stream& stream_of(cudaStream_t handle) {
  constexpr uintptr_t last_default_stream = 2;
  return reinterpret_cast<uintptr_t>(handle) > last_default_stream ? *handle : streams().all[0];
}

// Carries out the queue, or its part before `goal`. Returns the time at which that is over.
Clock::time_point carry_out(cudaStream_t handle, const Mark* goal = nullptr) {
  const std::scoped_lock lock(streams().mutex);
  Stream& stream = stream_of(handle);
  while (!stream.queue.empty() && (goal == nullptr || !goal->time)) {
    const Work work = std::move(stream.queue.front());
    stream.queue.pop_front();
    Clock::time_point& time = stream.busy_until;
    time = std::max(time, work.queued) + work.takes;
    if (work.awaits) time = std::max(time, carry_out(work.awaits->stream, work.awaits.get()));
    if (work.effect) work.effect();
    if (work.is_on_host) time = std::max(time, Clock::now());
    if (work.passes) work.passes->time = time;
  }
  return goal != nullptr && goal->time ? *goal->time : stream.busy_until;
}

// Such as `upload pinned 16`.
std::string describe_copy(Place to, Place from, size_t size) {
  const std::string bytes = " " + std::to_string(size);
  if ((to == Place::device) == (from == Place::device)) return "copy" + bytes;
  const std::string way = to == Place::device ? "upload" : "download";
  return way + (std::min(to, from) == Place::pinned ? " pinned" : " pageable") + bytes;
}

}  // namespace

cudaStream_t new_stream() {
  const std::scoped_lock lock(streams().mutex);
  return &streams().all.emplace_back();
}

cudaError_t enqueue(cudaStream_t handle, Work work) {
  const std::scoped_lock lock(streams().mutex);
  Stream& stream = stream_of(handle);
  work.queued = Clock::now();
  stream.capture ? stream.capture->push_back(std::move(work))
                 : stream.queue.push_back(std::move(work));
  return cudaSuccess;
}

cudaError_t launch_kernel(cudaStream_t stream) {
  log("kernel");
  return enqueue(stream,
                 {.takes = std::chrono::microseconds(setting("STAND_IN_CUDA_KERNEL_US", 200))});
}

cudaError_t copy(cudaStream_t stream, void* to, const void* from, size_t size) {
  if (size == 0) return cudaSuccess;
  const Place target = place_of(to);
  const Place source = place_of(from);
  log(describe_copy(target, source, size));
  Work work{.effect = [=] { std::memmove(bytes_at(to), bytes_at(from), size); }};
  if (target != source) {
    work.takes = std::chrono::nanoseconds(1000 * size) /
                 std::max<int64_t>(setting("STAND_IN_CUDA_BUS_MB_PER_S", 10000), 1);
  }
  if (is_capturing(stream)) return enqueue(stream, std::move(work));
  // As in CUDA, pageable memory is read at once, and a copy into it returns when it is complete.
  if (source == Place::pageable) {
    work.effect = [to, staged = std::string(bytes_at(from), size)] {
      staged.copy(bytes_at(to), staged.size());
    };
  }
  enqueue(stream, std::move(work));
  if (target == Place::pageable) std::this_thread::sleep_until(carry_out(stream));
  return cudaSuccess;
}

cudaError_t wait_for(cudaStream_t stream) {
  if (is_capturing(stream)) return cudaErrorStreamCaptureUnsupported;
  log("wait");
  std::this_thread::sleep_until(carry_out(stream));
  return cudaSuccess;
}

void wait_for(const Mark& mark) {
  log("wait");
  std::this_thread::sleep_until(carry_out(mark.stream, &mark));
}

void wait_for_all() {
  log("wait");
  Clock::time_point end;
  {
    const std::scoped_lock lock(streams().mutex);
    for (Stream& stream : streams().all) end = std::max(end, carry_out(&stream));
  }
  std::this_thread::sleep_until(end);
}

void begin_capture(cudaStream_t stream) {
  const std::scoped_lock lock(streams().mutex);
  stream_of(stream).capture = std::make_unique<Graph>();
}

bool is_capturing(cudaStream_t stream) {
  const std::scoped_lock lock(streams().mutex);
  return stream_of(stream).capture != nullptr;
}

std::unique_ptr<Graph> end_capture(cudaStream_t stream) {
  const std::scoped_lock lock(streams().mutex);
  return std::move(stream_of(stream).capture);
}

}  // namespace stand_in
