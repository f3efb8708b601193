#pragma once

// How long to warm up, how long each process measures, and when a case is done. These rules take
// plain numbers and run nothing.

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/clock.hpp"
#include "result/load.hpp"
#include "runtime/timing.hpp"

namespace infermeter {

struct Effort {
  Seconds budget{5};                    ///< for each case, loading included
  std::optional<int64_t> warmup;        ///< calls for each process, in place of settling
  std::optional<int64_t> iterations;    ///< timed calls for each case, in place of the budget
  bool budget_is_given = false;         ///< if not, a GPU's case may pass it; see `on_device`
  std::optional<LatencyLimit> limit{};  ///< a case goes on until it is known how it stands to this

  double least_warmup_ms = 0;
  size_t least_processes = 3;  ///< the fewest that give an interval worth having
  int64_t least_calls = 0;     ///< for each process, unless they would take seconds
  bool reads_energy = false;

  /// A GPU's clocks take long to rise, and each of its processes a second to start. So it warms up
  /// for longer, and by default goes on until it has a sound interval and a p99.
  Effort on_device(const std::string& device) const;
};

/// A case may stop early once its interval is this tight.
inline constexpr double target_width = 0.02;
/// With fewer processes than this, a row says why.
inline constexpr size_t few_processes = 5;

/// Warms one process up until its times stop falling.
class Warmup {
 public:
  Warmup(const Effort& effort, double first_run_ms);

  /// Nothing when it is over.
  std::optional<Round> next_round() const;
  /// A GPU's clock that has risen since the round before counts as progress too.
  void add_round(std::span<const double> calls_ms, std::optional<double> clock_mhz = {});

  int64_t calls() const { return calls_; }
  double spent_ms() const { return spent_ms_; }
  /// The time of a call, as last seen.
  double call_ms() const { return call_ms_; }

 private:
  Effort effort_;
  double call_ms_;
  double best_ms_;
  std::optional<double> clock_mhz_;
  double spent_ms_ = 0;
  int64_t calls_ = 0;
  int rounds_without_gain_ = 0;
};

/// The timed work of one process.
struct Share {
  Round round;
  int64_t rounds;           ///< it ends after this many rounds,
  int64_t calls;            ///< or this many calls,
  int64_t least_calls = 0;  ///< but not before this many
};

/// `setup_ms` and `call_ms` are those of the process that is about to be timed.
Share plan_share(const Effort& effort, const Measurement& so_far, double setup_ms, double call_ms);

/// The one window of a process whose requests arrive at a rate. `capacity` is the calls a second
/// that it made without a pause.
Share plan_window(const Effort& effort, const Measurement& so_far, double setup_ms,
                  const Arrivals& arrivals, double capacity);

/// Whether a case that is measured alone needs no more processes.
bool is_finished(const Effort& effort, const Measurement& so_far);

/// Whether a case needs no more processes. For cases that are measured together, `estimate` is
/// their ratio and they pool their budgets.
bool is_finished(const Effort& effort, std::span<const Measurement* const> cases,
                 const Estimate& estimate);

/// Whether a case or a pair whose gate is still open has had all the time that it may: four
/// budgets.
bool is_out_of_time(const Effort& effort, std::span<const Measurement* const> cases);

/// The most of its budget that a case will still use.
Seconds time_left(const Effort& effort, const Measurement& so_far);

}  // namespace infermeter
