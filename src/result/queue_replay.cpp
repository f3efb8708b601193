#include "result/queue_replay.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <queue>

#include "base/random.hpp"

namespace infermeter {
namespace {

constexpr size_t replayed_requests = 200'000;

// `gaps` are between arrivals, and have a mean of 1.
std::vector<double> latencies_ms(const QueueReplay& replay, std::span<const double> gaps,
                                 double rate) {
  std::priority_queue free_at(std::greater{}, std::vector<double>(replay.streams));
  std::vector<double> latencies(gaps.size());
  double due_ms = 0;
  for (size_t request = 0; request < gaps.size(); ++request) {
    due_ms += gaps[request] * 1000 / rate;
    const double end_ms =
        std::max(free_at.top(), due_ms) + replay.service_ms[request % replay.service_ms.size()];
    free_at.pop();
    free_at.push(end_ms);
    latencies[request] = end_ms - due_ms;
  }
  return latencies;
}

double share_over(std::span<const double> latencies, double limit_ms) {
  const auto late = std::ranges::count_if(latencies, [&](double ms) { return ms > limit_ms; });
  return static_cast<double>(late) / static_cast<double>(latencies.size());
}

double highest_rate_within(const QueueReplay& replay, std::span<const double> gaps,
                           const LatencyLimit& limit) {
  constexpr int halvings = 8;
  const auto calls = static_cast<double>(std::ssize(replay.service_ms) * replay.streams);
  Interval ends{0, 1000 * calls / std::reduce(replay.service_ms.begin(), replay.service_ms.end())};
  for (int step = 0; step < halvings; ++step) {
    const double rate = std::midpoint(ends.low, ends.high);
    const double late = share_over(latencies_ms(replay, gaps, rate), limit.ms);
    (late <= 1 - limit.percentile / 100 ? ends.low : ends.high) = rate;
  }
  return ends.low;
}

}  // namespace

Replayed QueueReplay::at(double rate, const std::optional<LatencyLimit>& limit) const {
  Random random(seed, "replay");
  std::vector<double> gaps(replayed_requests, 1);
  if (!is_even) std::ranges::generate(gaps, [&] { return random.exponential(); });
  std::vector<double> latencies = latencies_ms(*this, gaps, rate);
  Replayed found;
  if (limit) {
    found.late_share = share_over(latencies, limit->ms);
    found.max_rate = highest_rate_within(*this, std::span(gaps).first(gaps.size() / 4), *limit);
  }
  found.tails_ms = tails_of(latencies);
  return found;
}

}  // namespace infermeter
