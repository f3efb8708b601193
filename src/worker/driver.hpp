#pragma once

#include <span>

#include "runtime/timing.hpp"

namespace infermeter {

/// Decides when a round's calls start, and times them.
class Driver {
 public:
  virtual ~Driver() = default;

  struct Timed {
    size_t calls = 0;  ///< those whose times were kept
    /// The round's length over the calls that were counted in it; 0 unless they overlap.
    double ms_per_call = 0;
  };
  /// Times at least one call and at most `times_ns.size()`.
  virtual Timed time_round(const Round& round, std::span<int64_t> times_ns) = 0;
};

/// Each call starts as the one before it ends.
class BackToBack final : public Driver {
 public:
  explicit BackToBack(Session& session) : session_(session) {}

  Timed time_round(const Round& round, std::span<int64_t> times_ns) override {
    const Clock clock;
    return {infermeter::time_round(session_, clock, round, times_ns)};
  }

 private:
  Session& session_;
};

/// Before each call, and untimed, it pushes everything out of the processors' data caches by
/// writing to a larger buffer. Its rounds have no lead-in.
class ColdCaches final : public Driver {
 public:
  /// It sizes the buffer, which can serve one session after another.
  ColdCaches(Session& session, std::vector<uint8_t>& buffer);

  Timed time_round(const Round& round, std::span<int64_t> times_ns) override;

 private:
  void sweep(std::span<uint8_t> bytes, bool writes);

  Session& session_;
  std::vector<int> cpus_;  // empty for the caller's own
  std::vector<uint8_t>& buffer_;
};

}  // namespace infermeter
