#pragma once

// Work lies in its stream's queue until somebody waits. It then takes effect, and the wait lasts
// until a device that had begun each piece as early as it could would have finished.

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "cuda_runtime_api.h"

namespace stand_in {

using Clock = std::chrono::steady_clock;

/// A point in a stream, which has a time once the stream has passed it.
struct Mark {
  cudaStream_t stream = nullptr;
  std::optional<Clock::time_point> time;
};

struct Work {
  Clock::duration takes{};
  std::function<void()> effect;
  bool is_on_host = false;  ///< whether the stream stands still until `effect` has returned
  std::shared_ptr<Mark> awaits;
  std::shared_ptr<Mark> passes;
  Clock::time_point queued;
};

using Graph = std::vector<Work>;

cudaStream_t new_stream();
cudaError_t enqueue(cudaStream_t stream, Work work);
cudaError_t launch_kernel(cudaStream_t stream);
cudaError_t copy(cudaStream_t stream, void* to, const void* from, size_t size);

cudaError_t wait_for(cudaStream_t stream);
void wait_for(const Mark& mark);
void wait_for_all();

/// Until the capture ends, the stream's work goes into a graph.
void begin_capture(cudaStream_t stream);
bool is_capturing(cudaStream_t stream);
std::unique_ptr<Graph> end_capture(cudaStream_t stream);

}  // namespace stand_in
