#include "base/deadline.hpp"

#include <algorithm>

namespace infermeter {
namespace {

thread_local Clock::time_point due = Clock::time_point::max();

}  // namespace

Deadline::Deadline(std::optional<Seconds> allowed) : outer_(due) {
  if (!allowed) return;
  due = std::min(due, Clock::now() + std::chrono::duration_cast<Clock::duration>(*allowed));
}

Deadline::~Deadline() { due = outer_; }

void Deadline::check() {
  if (due != Clock::time_point::max() && Clock::now() >= due) throw OutOfTime{};
}

}  // namespace infermeter
