#include "worker/driver.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/host.hpp"

namespace infermeter {
namespace {

constexpr size_t line_bytes = 64;
// Where the system does not say how large the last cache is.
constexpr long assumed_cache_bytes = 32L << 20U;
constexpr size_t least_bytes_for_each_cpu = size_t{8} << 20U;

size_t bytes_to_empty_caches(size_t cpus) {
  const auto cache =
      static_cast<size_t>(std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), assumed_cache_bytes));
  return std::max(2 * cache, cpus * least_bytes_for_each_cpu);
}

void touch(std::span<uint8_t> bytes, bool writes) {
  volatile uint8_t* const lines = bytes.data();
  for (size_t at = 0; at < bytes.size(); at += line_bytes) {
    const uint8_t value = lines[at];
    if (writes) lines[at] = value + 1;
  }
}

}  // namespace

ColdCaches::ColdCaches(Session& session, std::vector<uint8_t>& buffer)
    : session_(session), buffer_(buffer) {
  // With more than one thread, a case may have left data beside any processor.
  if (session.effective().threads > 1) cpus_ = allowed_cpus();
}

Driver::Timed ColdCaches::time_round(const Round& round, std::span<int64_t> times_ns) {
  const auto limit = std::min(times_ns.size(), static_cast<size_t>(round.max_calls));
  const bool empties = round.other_bytes == 0;
  const size_t bytes = empties ? bytes_to_empty_caches(cpus_.size()) : round.other_bytes;
  buffer_.resize(std::max(buffer_.size(), bytes));
  const auto first = Clock::now();
  size_t calls = 0;
  do {
    sweep(std::span(buffer_).first(bytes), empties);
    const auto start = Clock::now();
    session_.run();
    times_ns[calls++] = std::chrono::nanoseconds(Clock::now() - start).count();
  } while (calls < limit && Clock::now() - first < from_ms(round.duration_ms));
  return {calls};
}

void ColdCaches::sweep(std::span<uint8_t> bytes, bool writes) {
  if (cpus_.empty()) return touch(bytes, writes);
  const size_t part = bytes.size() / cpus_.size();
  std::vector<std::jthread> threads;
  threads.reserve(cpus_.size());
  for (size_t i = 0; i < cpus_.size(); ++i) {
    threads.emplace_back([=, this] {
      move_to_cpu(cpus_[i]);
      touch(bytes.subspan(i * part, part), writes);
    });
  }
}

}  // namespace infermeter
