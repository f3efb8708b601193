#pragma once

#include <cstdint>
#include <vector>

#include "worker/driver.hpp"

namespace infermeter {

/// Before each call, and untimed, it pushes everything out of the processors' data caches by
/// writing to a larger buffer. Its rounds have no lead-in.
class ColdCaches final : public Driver {
 public:
  explicit ColdCaches(Session& session);

  Timed time_round(const Round& round, std::span<int64_t> times_ns) override;
  double buffer_bytes() const { return static_cast<double>(buffer_.size()); }

 private:
  void sweep();

  Session& session_;
  std::vector<int> cpus_;  // empty for the caller's own
  std::vector<uint8_t> buffer_;
};

}  // namespace infermeter
