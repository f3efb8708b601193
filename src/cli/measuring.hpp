#pragma once

#include "cli/command.hpp"
#include "cli/outputs.hpp"
#include "commands/profiling.hpp"
#include "commands/sweep.hpp"

namespace infermeter {

/// The part that the commands that measure share: their flags, and running a sweep with
/// progress, saving and resuming.
struct Measuring : Context {
  /// The flags, after `own`. They refer to this object.
  std::vector<FlagGroup> flags(FlagGroup own);
  /// Runs a Sweep or a Profiling, and writes the result. When the user interrupts, it writes what
  /// there is and throws Interrupted.
  template <class Job = Sweep>
  Result run();
  /// The exit status for a result. It says why a gate did not pass.
  int conclude(const Result& result) const;

  SweepOptions sweep{};
  Outputs outputs{};
  bool resume = false;
};

/// `exit_case_failed` unless every row is `ok`, and `--resume` failed for none.
int exit_status_of(const Result& result);

}  // namespace infermeter
