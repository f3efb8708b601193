#include "worker/cold_caches.hpp"

#include <unistd.h>

#include <algorithm>
#include <span>
#include <thread>

#include "base/host.hpp"

namespace infermeter {
namespace {

constexpr size_t line_bytes = 64;
// Where the system does not say how large the last cache is.
constexpr long assumed_cache_bytes = 32L << 20U;
constexpr size_t least_bytes_for_each_cpu = size_t{8} << 20U;

void touch(std::span<uint8_t> bytes) {
  for (size_t at = 0; at < bytes.size(); at += line_bytes) ++bytes[at];
}

}  // namespace

CacheSweeper::CacheSweeper(bool all_processors) {
  if (all_processors) cpus_ = allowed_cpus();
  const auto cache =
      static_cast<size_t>(std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), assumed_cache_bytes));
  buffer_.resize(std::max(2 * cache, cpus_.size() * least_bytes_for_each_cpu));
}

void CacheSweeper::sweep() {
  if (cpus_.empty()) return touch(buffer_);
  const size_t part = buffer_.size() / cpus_.size();
  std::vector<std::jthread> threads;
  threads.reserve(cpus_.size());
  for (size_t i = 0; i < cpus_.size(); ++i) {
    threads.emplace_back([this, i, part] {
      move_to_cpu(cpus_[i]);
      touch(std::span(buffer_).subspan(i * part, part));
    });
  }
}

}  // namespace infermeter
