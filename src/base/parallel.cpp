#include "base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/host.hpp"
#include "base/signals.hpp"

namespace infermeter {

int64_t helper_threads() {
  // Each holds an image or a piece of a file in memory.
  constexpr int most = 16;
  static const int threads = std::clamp(default_threads(allowed_cpus()), 1, most);
  return threads;
}

void for_each_in_parallel(int64_t count, const std::function<void(int64_t)>& task) {
  std::atomic<int64_t> next = 0;
  std::mutex mutex;
  int64_t first_failed = count;
  std::exception_ptr failure;
  const auto work = [&] {
    for (int64_t index = next++; index < count; index = next++) {
      try {
        throw_if_interrupted();
        task(index);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (index < first_failed) failure = std::current_exception();
        first_failed = std::min(first_failed, index);
      }
    }
  };
  {
    std::vector<std::jthread> others(count > 1 ? std::min(count, helper_threads()) - 1 : 0);
    for (std::jthread& other : others) other = std::jthread(work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace infermeter
