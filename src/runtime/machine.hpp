#pragma once

#include <optional>
#include <string>

#include "base/clock.hpp"
#include "result/record.hpp"

namespace infermeter {

/// This machine, now. The runtimes are the caller's to fill in.
Environment describe_machine();

/// Watches how much of the usable processors other programs, or the hypervisor, take.
class LoadMonitor {
 public:
  LoadMonitor();

  /// The share, from 0 to 1, since construction. Call it when no worker is alive. Nothing when the
  /// time is too short for the kernel's counters.
  std::optional<double> foreign_share() const;

 private:
  Clock::time_point start_;
  Seconds busy_at_start_;
  Seconds own_at_start_;
};

}  // namespace infermeter
