#pragma once

#include <optional>

#include "cli/command.hpp"
#include "prepare/options.hpp"

namespace infermeter {

/// `--max-latency` and its percentile. The flags refer to this object.
struct LimitFlags {
  std::vector<Flag> flags();
  /// Throws InputError for a percentile without a limit.
  std::optional<LatencyLimit> limit() const;

  std::optional<double> ms;
  std::optional<double> percentile;
};

/// `--rate` and `--arrivals`.
FlagGroup load_flags(SweepOptions& sweep);
/// Once all flags are read, refuses those that do not go with a rate, and gives it a longer budget.
/// Throws InputError.
void settle_load(SweepOptions& sweep);

Flag realtime_flag(SweepOptions& sweep);

}  // namespace infermeter
