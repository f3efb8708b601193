#pragma once

#include <optional>

#include "base/clock.hpp"

namespace infermeter {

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
