#include "worker/peaks.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <barrier>
#include <functional>
#include <memory>
#include <thread>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/host.hpp"
#include "base/text.hpp"
#include "worker/peak_loops.hpp"

namespace infermeter {
namespace {

// A few milliseconds each: short enough that some trial goes undisturbed.
constexpr size_t arithmetic_turns = 2'000'000;
constexpr size_t arithmetic_trials = 24;
constexpr size_t memory_trials = 6;
constexpr double least_buffer_bytes = 128 << 20U;
constexpr double most_buffer_bytes = 1 << 30U;
constexpr double buffers_per_cache = 4;

struct alignas(64) Block {
  float values[peak_loop_floats];
};

using ThreadWork = std::function<float(size_t thread)>;

// The least time in which all the threads did their work together. Processors differ and are
// disturbed one by one, so fewer threads than processors take turns on them.
Seconds best_time(size_t threads, size_t trials, const ThreadWork& work) {
  const std::vector<int> cpus = allowed_cpus();
  Seconds best = Seconds::max();
  for (size_t trial = 0; trial < trials; ++trial) {
    std::vector<Clock::time_point> starts(threads);
    std::vector<Clock::time_point> ends(threads);
    std::barrier ready(static_cast<ptrdiff_t>(threads));
    std::vector<std::jthread> group;
    group.reserve(threads);
    for (size_t thread = 0; thread < threads; ++thread) {
      group.emplace_back([&, thread] {
        move_to_cpu(cpus[(thread + trial * threads) % cpus.size()]);
        ready.arrive_and_wait();
        starts[thread] = Clock::now();
        [[maybe_unused]] const volatile float kept = work(thread);
        ends[thread] = Clock::now();
      });
    }
    group.clear();
    best = std::min<Seconds>(best, std::ranges::max(ends) - std::ranges::min(starts));
  }
  return best;
}

// The C library gives the last cache of a whole socket. On AMD's, a thread reaches only the part of
// it that Linux lists, as in `32768K`.
double cache_bytes_for(size_t threads) {
  const auto whole = static_cast<double>(sysconf(_SC_LEVEL3_CACHE_SIZE));
  double largest = 0;
  for (const int cpu : allowed_cpus()) {
    const std::string size =
        read_system_file(fmt::format("/sys/devices/system/cpu/cpu{}/cache/index3/size", cpu));
    const auto kilobytes = parse_double(size.substr(0, size.find('K')));
    largest = std::max(largest, kilobytes ? 1024 * *kilobytes : whole);
  }
  return std::min(whole, largest * static_cast<double>(threads));
}

double bytes_per_s(const PeakLoops& loops, size_t threads, double memory_bytes) {
  const double wanted = std::clamp(buffers_per_cache * cache_bytes_for(threads), least_buffer_bytes,
                                   most_buffer_bytes);
  const size_t blocks = std::max<size_t>(
      static_cast<size_t>(std::min(wanted, memory_bytes)) / sizeof(Block) / threads, 1);
  const auto buffer = std::make_unique_for_overwrite<Block[]>(blocks * threads);
  const size_t floats = blocks * peak_loop_floats;
  // Each thread touches its own part first, which puts that part in the memory next to it.
  best_time(threads, 1, [&](size_t thread) {
    std::fill_n(&buffer[thread * blocks], blocks, Block{{1}});
    return 0.0F;
  });
  const auto rate = [&](float (*loop)(float*, size_t)) {
    const Seconds time = best_time(threads, memory_trials, [&](size_t thread) {
      return loop(reinterpret_cast<float*>(&buffer[thread * blocks]), floats);
    });
    return static_cast<double>(threads * blocks * sizeof(Block)) / time.count();
  };
  return std::max(rate(loops.read), 2 * rate(loops.read_and_write));
}

}  // namespace

Peaks measure_peaks(int64_t threads, double memory_bytes) {
  const PeakLoops loops = widest_peak_loops();
  const auto count =
      static_cast<size_t>(std::clamp<int64_t>(threads, 1, std::ssize(allowed_cpus())));
  const Seconds time = best_time(count, arithmetic_trials, [&](size_t) {
    return loops.multiply_add(arithmetic_turns, 0.5F, 1);
  });
  const double flops = loops.flops_per_turn * static_cast<double>(arithmetic_turns * count);
  return {flops / time.count() / 1e9, bytes_per_s(loops, count, memory_bytes) / 1e9,
          loops.instruction_set};
}

}  // namespace infermeter
