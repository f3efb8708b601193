#include "result/load.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/lists.hpp"

namespace infermeter {
namespace {

// As in MLPerf's rule. A run looks after each window, so its claims are less sure than this.
constexpr double doubt_under_load = 0.01;
constexpr size_t least_windows = 3;

// How many times as widely the counts of some events vary over groups as they would if each request
// had its own chance.
double dispersion(std::span<const double> events, std::span<const double> sizes) {
  const double share =
      std::reduce(events.begin(), events.end()) / std::reduce(sizes.begin(), sizes.end());
  const bool is_mixed = share > 0 && share < 1;
  if (events.size() < 2 || !is_mixed) return 1;
  double squares = 0;
  for (size_t group = 0; group < events.size(); ++group)
    squares += std::pow(events[group] - share * sizes[group], 2) / sizes[group];
  return std::max(squares / static_cast<double>(events.size() - 1) / (share * (1 - share)), 1.0);
}

// The second is the half-width of the 95% interval. It needs two values.
std::pair<double, double> mean_and_reach(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, student_t95(values.size() - 1) * std::sqrt(squares / count / (count - 1))};
}

// Slow requests come in bursts, since each waits for the one before it.
double burstiness_of(std::span<const double> latencies_ms, double slow_ms) {
  const auto block = static_cast<size_t>(std::ceil(std::sqrt(latencies_ms.size())));
  std::vector<double> slow((latencies_ms.size() + block - 1) / block);
  std::vector<double> sizes(slow.size());
  for (size_t request = 0; request < latencies_ms.size(); ++request) {
    slow[request / block] += latencies_ms[request] > slow_ms ? 1 : 0;
    ++sizes[request / block];
  }
  return dispersion(slow, sizes);
}

// The counts of late calls are the most and the fewest that there may have been.
LimitVerdict judge_counts(double most_late, double least_late, double calls, double percentile,
                          double doubt) {
  const double share = 1 - percentile / 100;
  const auto trials = static_cast<int64_t>(calls);
  if (binomial_cdf(static_cast<int64_t>(std::ceil(most_late)), trials, share) <= doubt)
    return LimitVerdict::met;
  return 1 - binomial_cdf(static_cast<int64_t>(least_late) - 1, trials, share) <= doubt
             ? LimitVerdict::missed
             : LimitVerdict::undecided;
}

// By the centres of their bins.
double calls_above(const Measurement& measurement, double ms) {
  int64_t calls = 0;
  for (const auto& [bin, count] : measurement.histogram.counts) {
    if (std::pow(Histogram::bin_ratio, bin) >= ms) calls += count;
  }
  return static_cast<double>(calls);
}

class Windows {
 public:
  explicit Windows(const Measurement& measurement)
      : measurement_(measurement),
        sizes_(map_list(measurement.observations,
                        [](const Observation& seen) { return static_cast<double>(seen.calls); })),
        requests_(static_cast<double>(measurement.calls())) {}

  std::vector<double> column(const auto& of) const {
    return map_list(measurement_.observations, [&](const Observation& seen) {
      return static_cast<double>(std::invoke(of, seen.queueing.value()));
    });
  }
  double total(const auto& of) const {
    const std::vector<double> values = column(of);
    return std::reduce(values.begin(), values.end());
  }
  double burstiness() const {
    return total(&Queueing::burstiness) / static_cast<double>(sizes_.size());
  }

  // The interval holds three: that of the order of independent requests, that of the processes' own
  // percentiles, and that of their replays.
  std::optional<Estimate> tail_ms(size_t which) const {
    constexpr double least_beyond = 5;
    constexpr double z = 1.96;
    const double share = tail_percentiles.at(which) / 100;
    if (requests_ * (1 - share) < least_beyond - 1e-9) return std::nullopt;
    const Histogram& histogram = measurement_.histogram;
    const double ms = histogram.quantile_ms(share);
    const Estimate own =
        estimate_typical(column([&](const Queueing& each) { return each.tails_ms.at(which); }));
    const double reach = z * std::sqrt(share * (1 - share) * burstiness() / requests_);
    if (!own.interval || share + reach >= 1) return Estimate{ms};
    const double factor = own.interval->high / own.value;
    const Interval replayed = estimate_typical(column([&](const Queueing& each) {
                                return each.replayed.tails_ms.at(which);
                              })).interval.value();
    return Estimate{
        ms, Interval{std::min({histogram.quantile_ms(share - reach), ms / factor, replayed.low}),
                     std::max({histogram.quantile_ms(share + reach), ms * factor, replayed.high})}};
  }

  LimitVerdict verdict(const std::optional<LatencyLimit>& limit) const {
    if (sizes_.size() < least_windows) return LimitVerdict::undecided;
    const Estimate busy = estimate_typical(column(&Queueing::utilisation));
    const bool gave_up = total(&Queueing::unserved) > 0;
    if (busy.interval->low > 1 || (busy.value > 1 && gave_up)) return LimitVerdict::missed;
    const bool keeps_up = busy.interval->high < 1 && !gave_up;
    if (!limit) return keeps_up ? LimitVerdict::met : LimitVerdict::undecided;

    const double allowed = 1 - limit->percentile / 100;
    const auto by_counts = [&](double alike) {
      const double late = total(&Queueing::late) / alike;
      return judge_counts(late, late, requests_ / alike, limit->percentile, doubt_under_load);
    };
    const auto [replayed, reach] =
        mean_and_reach(column([](const Queueing& each) { return each.replayed.late_share; }));
    const double between = dispersion(column(&Queueing::late), sizes_);
    if (replayed > allowed && by_counts(std::max(burstiness(), between)) == LimitVerdict::missed)
      return LimitVerdict::missed;
    // The replays show how the processes differ, without the luck of their arrivals.
    const bool is_within =
        replayed + reach <= allowed && by_counts(burstiness()) == LimitVerdict::met;
    const bool has_settled = median(sizes_) >= requests_to_settle(busy.value);
    return is_within && keeps_up && has_settled ? LimitVerdict::met : LimitVerdict::undecided;
  }

 private:
  const Measurement& measurement_;
  std::vector<double> sizes_;
  double requests_;
};

}  // namespace

std::vector<double> tails_of(std::span<double> times_ms) {
  return map_list(tail_percentiles, [&](double percent) {
    const double rank = std::ceil(percent / 100 * static_cast<double>(times_ms.size()));
    const auto place = times_ms.begin() + std::llround(rank) - 1;
    std::ranges::nth_element(times_ms, place);
    return *place;
  });
}

void describe_tail(std::span<const double> latencies_ms, const std::optional<LatencyLimit>& limit,
                   Queueing& queueing) {
  std::vector<double> reordered(latencies_ms.begin(), latencies_ms.end());
  queueing.tails_ms = tails_of(reordered);
  queueing.burstiness = burstiness_of(latencies_ms, queueing.tails_ms.at(1));
  if (limit)
    queueing.late = std::ranges::count_if(latencies_ms, [&](double ms) { return ms > limit->ms; });
}

double requests_to_settle(double utilisation) {
  return utilisation < 1 ? 4 / std::pow(1 - utilisation, 2) : INFINITY;
}

LimitVerdict judge_calls(const Measurement& measurement, const LatencyLimit& limit, double doubt) {
  // Calls in the bin that holds the limit count against either claim.
  const double half_bin = std::sqrt(Histogram::bin_ratio);
  const bool any_late = std::ranges::any_of(
      measurement.observations, [&](const Observation& seen) { return seen.max_ms > limit.ms; });
  return judge_counts(any_late ? calls_above(measurement, limit.ms / half_bin) : 0,
                      any_late ? std::max(calls_above(measurement, limit.ms * half_bin), 1.0) : 0,
                      static_cast<double>(measurement.calls()), limit.percentile, doubt);
}

Load summarise_load(const Measurement& measurement, const std::optional<LatencyLimit>& limit) {
  const Windows windows(measurement);
  Load load{.rate = measurement.observations.front().queueing.value().rate,
            .requests = measurement.calls(),
            .unserved = std::llround(windows.total(&Queueing::unserved)),
            .verdict = windows.verdict(limit),
            .utilisation = estimate_typical(windows.column(&Queueing::utilisation)).value,
            .sender_lag_ms = median(windows.column(&Queueing::lag_ms))};
  load.achieved_rate =
      1000 * static_cast<double>(load.requests - load.unserved) / windows.total(&Queueing::span_ms);
  // Streams that cannot keep up spend part of each window on the untimed requests before it.
  if (load.utilisation > 1) load.achieved_rate = load.rate / load.utilisation;
  if (limit) load.late = std::llround(windows.total(&Queueing::late));
  for (size_t which = 0; which < tail_percentiles.size(); ++which) {
    if (const auto tail = windows.tail_ms(which)) load.tails_ms.push_back(*tail);
  }
  return load;
}

}  // namespace infermeter
