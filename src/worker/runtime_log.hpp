#pragma once

#include <cstdint>
#include <vector>

#include "base/clock.hpp"
#include "base/descriptor.hpp"

namespace infermeter {

/// Times what a worker asks of its runtime. Where `INFERMETER_RUNTIME_LOG` names an existing file,
/// it adds each span to it as two 64-bit readings of the monotonic clock, in nanoseconds. That is
/// how a benchmark tells infermeter's own time from the runtime's.
class RuntimeLog {
 public:
  RuntimeLog();

  /// Returns the milliseconds that `step` took.
  template <class Step>
  double time(const Step& step) {
    const auto start = Clock::now();
    step();
    const auto end = Clock::now();
    if (file_) add(start, end);
    return to_ms(end - start);
  }

  void flush();

 private:
  void add(Clock::time_point start, Clock::time_point end);

  Descriptor file_;
  std::vector<int64_t> readings_ns_;
};

}  // namespace infermeter
