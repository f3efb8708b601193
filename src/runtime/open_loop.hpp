#pragma once

#include <atomic>
#include <vector>

#include "runtime/timing.hpp"

namespace infermeter {

/// One unbroken window of requests, which are due at set times whether or not earlier ones have
/// finished. A tenth more are served first, untimed, so that the queue does not start empty.
class OpenLoop {
 public:
  OpenLoop(const Arrivals& arrivals, int64_t requests, int64_t start_ns);

  /// Serves requests until none is left. Each stream's thread calls it with its own session. A free
  /// stream takes the next request and waits until that is due, so there is no sender to hand it
  /// over, and requests start in the order of their arrival.
  template <class ClockType>
  void serve(Session& session, ClockType& clock) {
    for (size_t index = next_++; index < requests_.size(); index = next_++) {
      Request& request = requests_[index];
      request.start_ns = request.end_ns = clock.now_ns();
      if (request.start_ns > give_up_ns_ && index > 0) continue;
      request.found_idle = request.start_ns < request.due_ns;
      if (request.found_idle) request.start_ns = clock.wait_until(request.due_ns);
      session.run();
      request.end_ns = clock.now_ns();
      request.is_served = true;
    }
  }

  /// These are for when all streams are done. The latencies run from when each request was due.
  std::vector<int64_t> latencies_ns() const;
  Queueing queueing(int64_t streams) const;
  /// These two include the requests that were not timed.
  std::vector<double> service_ms() const;
  int64_t served() const;

 private:
  struct Request {
    int64_t due_ns = 0;
    int64_t start_ns = 0;
    int64_t end_ns = 0;
    bool found_idle = false;
    bool is_served = false;
  };

  std::span<const Request> timed() const { return std::span(requests_).subspan(untimed_); }

  double rate_;
  size_t untimed_;
  std::vector<Request> requests_;
  int64_t give_up_ns_;
  std::atomic<size_t> next_ = 0;
};

}  // namespace infermeter
