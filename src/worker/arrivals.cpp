#include "worker/arrivals.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <thread>

#include "runtime/open_loop.hpp"

namespace infermeter {
namespace {

// It sleeps, as a server's idle thread does, but spins at the end so as to be on time.
struct PunctualClock {
  static constexpr int64_t spin_ns = 200'000;

  // A sleep may otherwise end 50 microseconds late by design.
  PunctualClock() { prctl(PR_SET_TIMERSLACK, 1); }

  static int64_t now_ns() {
    return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
  }
  int64_t wait_until(int64_t due_ns) {
    std::this_thread::sleep_until(Clock::time_point(std::chrono::nanoseconds(due_ns - spin_ns)));
    const int64_t woken_ns = now_ns();
    int64_t time_ns = woken_ns;
    while (time_ns < due_ns) time_ns = now_ns();
    spun_ns += time_ns - woken_ns;
    return time_ns;
  }

  int64_t spun_ns = 0;
};

}  // namespace

double process_cpu_ms() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return 1e3 * static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e6;
}

void serve_arrivals(const Round& round, Session& session, Streams* streams, Reply& reply) {
  // Time to draw the arrivals, and for the streams to wake.
  constexpr int64_t head_start_ns = 5'000'000;
  OpenLoop window(round.arrivals, round.max_calls, PunctualClock::now_ns() + head_start_ns);
  std::atomic<int64_t> spun_ns = 0;
  std::atomic<int64_t> servers = 0;
  const auto serve = [&](Session& own) {
    PunctualClock clock;
    ++servers;
    window.serve(own, clock);
    spun_ns += clock.spun_ns;
  };
  const double before_ms = process_cpu_ms();
  streams != nullptr ? streams->on_each_session(serve) : serve(session);
  const double cpu_ms = process_cpu_ms() - before_ms - static_cast<double>(spun_ns) / 1e6;
  reply.cpu_ms = std::max(cpu_ms, 0.0) / static_cast<double>(std::max<int64_t>(window.served(), 1));
  reply.times_ns = window.latencies_ns();
  reply.service_ms = window.service_ms();
  reply.queueing = window.queueing(servers);
}

}  // namespace infermeter
