#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "result/gpu_readings.hpp"
#include "result/statistics.hpp"

namespace infermeter {

/// The figures that each worker process has once. A summary has the largest of each size, and the
/// median of the others. A member needs its row in `figures()`.
struct ProcessFigures {
  double load_ms = 0;
  double first_run_ms = 0;
  double warmup_ms = 0;
  double peak_memory_mb = 0;
};

/// The percentiles that a row under load has intervals for.
inline constexpr std::array<double, 3> tail_percentiles = {90, 95, 99};

/// What the calls of a window come to under many other arrivals.
struct Replayed {
  std::vector<double> tails_ms{};  ///< at `tail_percentiles`
  // These two need a limit on latency.
  double late_share = 0;
  double max_rate = 0;  ///< the highest that keeps it
};

/// What one unbroken window of arriving requests showed, beside their latencies.
struct Queueing {
  double rate = 0;
  double span_ms = 0;      ///< from when the first request was due until the last had ended
  int64_t unserved = 0;    ///< those still waiting when it was given up; they count by that wait
  double utilisation = 0;  ///< the share of the streams' time that this rate asks for
  // How long after it was due a request started that found a stream idle: the median and p99.
  double lag_ms = 0;
  double worst_lag_ms = 0;
  /// How many requests tell as much of the tail as one independent request would.
  double burstiness = 1;
  int64_t late = 0;                ///< over the limit on latency, if there is one
  std::vector<double> tails_ms{};  ///< at `tail_percentiles`
  Replayed replayed{};
};

/// What one worker process saw. It is the unit of replication.
struct Observation : ProcessFigures {
  int64_t turn = 0;  ///< observations of the same turn ran side by side
  int64_t warmup_calls = 0;
  double setup_ms = 0;  ///< from the start of the process to its first timed call
  double spent_ms = 0;  ///< all that it took of the budget
  int64_t calls = 0;
  double median_ms = 0;
  double mean_ms = 0;
  double std_ms = 0;
  double min_ms = 0;
  double max_ms = 0;
  double device_ms = 0;     ///< by the device's own clock; 0 where there is none
  double calls_per_s = 0;   ///< of all streams together, within any quota; else 0 with one stream
  double throttled_ms = 0;  ///< for which a quota held the container back during the timed rounds
  double cpu_ms = 0;        ///< processor time for each call, over all threads; 0 if not known
  std::vector<double> round_medians_ms;
  std::optional<Queueing> queueing{};
};

/// Counts of times in bins that are half a percent wide: bin `i` is centred on 1.005^i ms.
struct Histogram {
  static constexpr double bin_ratio = 1.005;
  using Bin = std::pair<int, int64_t>;
  std::vector<Bin> counts;  ///< in the order of the bins

  /// It makes the bin if need be.
  int64_t& count_in(int bin);
  void add(double ms);
  double quantile_ms(double share) const;
};

struct Measurement {
  std::vector<Observation> observations;
  Histogram histogram;
  std::optional<GpuReadings> gpu{};

  /// Adds an observation, filling in its statistics from the times of its calls.
  void add(Observation observation, std::span<const double> calls_ms);
  int64_t calls() const;
  /// One field of every observation.
  std::vector<double> column(double Observation::* field) const;
};

/// Times per call, in milliseconds. A percentile needs five calls beyond it.
struct Latency {
  Estimate median;
  double mean = 0;
  std::optional<double> std;
  double min = 0;
  double max = 0;
  std::optional<double> p90;
  std::optional<double> p95;
  std::optional<double> p99;
};

struct Summary : ProcessFigures {
  Latency latency;
  std::optional<double> device_ms;  ///< the median call, by the device's own clock
  std::optional<double> cpu_ms;
  std::optional<Estimate> calls_per_s;  ///< counted, where several streams ran or a quota binds
};

/// Nothing before the first observation.
std::optional<Summary> summarise(const Measurement& measurement);

/// The observations of `own` from the turns in which `other` ran too, without a histogram.
Measurement in_shared_turns(const Measurement& own, const Measurement& other);

/// B's time over A's, from the turns in which both ran: one observation for each pair of processes.
std::vector<double> paired_ratios(const Measurement& a, const Measurement& b);

}  // namespace infermeter
