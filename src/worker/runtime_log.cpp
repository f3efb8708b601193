#include "worker/runtime_log.hpp"

#include <fcntl.h>

#include <cstdlib>

namespace infermeter {

RuntimeLog::RuntimeLog() {
  if (const char* path = std::getenv("INFERMETER_RUNTIME_LOG"))
    file_ = Descriptor(open(path, O_WRONLY | O_APPEND | O_CLOEXEC));
}

void RuntimeLog::add(Clock::time_point start, Clock::time_point end) {
  for (const auto reading : {start, end})
    readings_ns_.push_back(std::chrono::nanoseconds(reading.time_since_epoch()).count());
}

void RuntimeLog::flush() {
  if (readings_ns_.empty()) return;
  // One write, so that the spans of two workers do not mix. A failure must not end a measurement.
  if (write(file_.get(), readings_ns_.data(), readings_ns_.size() * sizeof(int64_t)) < 0)
    file_ = Descriptor();
  readings_ns_.clear();
}

}  // namespace infermeter
