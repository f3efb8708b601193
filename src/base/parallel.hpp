#pragma once

#include <cstdint>
#include <functional>

namespace infermeter {

/// How many threads work that is not timed may use.
int64_t helper_threads();

/// Calls `task` with 0 to `count` - 1 on that many threads, this one among them. If tasks throw, it
/// throws what the lowest of them did, as a plain loop would. Throws Interrupted.
void for_each_in_parallel(int64_t count, const std::function<void(int64_t)>& task);

}  // namespace infermeter
