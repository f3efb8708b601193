#pragma once

#include <optional>

#include "base/clock.hpp"

namespace infermeter {

/// From now on SIGINT, SIGTERM and SIGHUP only set a flag, and SIGCONT is counted. A second
/// interrupt of the same kind ends the process at once. So does a mapped file that is cut short,
/// with a message.
void watch_signals();

/// Throws Interrupted if one of those signals has arrived, and OutOfTime past a Deadline.
void throw_if_interrupted();

/// Grows each time the process is continued after a suspension, such as Ctrl-Z.
int suspension_count();

/// A Deadline has passed. It is no std::exception, so no case boundary swallows it.
struct OutOfTime {};

/// While it lives, whatever this thread does that can be interrupted throws OutOfTime once the time
/// is up. So a budget reaches into work that knows nothing of it.
class Deadline {
 public:
  /// Nothing is no limit.
  explicit Deadline(std::optional<Seconds> allowed);
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline();

  /// `throw_if_interrupted` calls it.
  static void check();

 private:
  Clock::time_point outer_;
};

}  // namespace infermeter
