#pragma once

#include <cstdint>
#include <span>

#include "base/clock.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

struct Arrivals {
  double rate = 0;       ///< requests a second; 0 where each call follows the last
  bool is_even = false;  ///< if not, the gaps are those of a Poisson process
  uint64_t seed = 0;
};

/// One uninterrupted stretch of calls.
struct Round {
  int64_t max_calls = 1;
  double duration_ms = 0;  ///< the round ends with the first call that passes this
  double lead_in_ms = 0;   ///< untimed calls first, to refill the caches and wake the thread pool
  bool cold = false;       ///< whether the caches are emptied before each call
  /// In a cold round, reads this many bytes instead, as the rest of a larger model would.
  int64_t other_bytes = 0;
  /// With a rate, the round is a window of `max_calls` requests, and its other fields do not count.
  Arrivals arrivals{};
};

/// Times at least one call and at most `times_ns.size()`, and returns how many. Each reading of the
/// clock ends one call and starts the next, and the loop holds nothing else.
template <class ClockType>
size_t time_round(Session& session, ClockType& clock, const Round& round,
                  std::span<int64_t> times_ns) {
  using std::chrono::nanoseconds;
  const auto after = [](auto start, double ms) {
    return start + std::chrono::duration_cast<nanoseconds>(from_ms(ms));
  };
  const auto limit = std::min(times_ns.size(), static_cast<size_t>(round.max_calls));

  auto previous = clock.now();
  for (const auto end = after(previous, round.lead_in_ms); previous < end; previous = clock.now()) {
    session.run();
  }
  const auto end = after(previous, round.duration_ms);
  size_t calls = 0;
  do {
    session.run();
    const auto now = clock.now();
    times_ns[calls++] = nanoseconds(now - previous).count();
    previous = now;
  } while (calls < limit && previous < end);
  return calls;
}

}  // namespace infermeter
