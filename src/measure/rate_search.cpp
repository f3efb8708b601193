#include "measure/rate_search.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr int most_trials = 5;
// Of the rate at which the streams never rest.
constexpr double first_share = 0.5;
// A rate at the very edge would take without end to decide, so trials keep this far to each side.
constexpr double margin = 1.12;

// Where the replays of a trial's windows put the edge.
double edge_in(const Measurement& trial) {
  return median(map_list(trial.observations, [](const Observation& seen) {
    return seen.queueing.value().replayed.max_rate;
  }));
}

class RateSearch {
 public:
  RateSearch(Runtimes& runtimes, Record& record, size_t row, const Effort& effort,
             const SchedulerHooks& hooks)
      : runtimes_(runtimes), record_(record), row_(row), effort_(effort), hooks_(hooks) {}

  void run() {
    if (hooks_.begin) hooks_.begin(row_);
    task_ = hooks_.prepare(row_);
    record_.load.reset();
    const Estimate capacity = closed_loop_rate();
    // A rate that stays undecided bounds the search, but not the interval.
    Interval shown{0, capacity.interval ? capacity.interval->high : capacity.value};
    double ceiling = capacity.value;
    double rate = first_share * ceiling;
    Effort effort = effort_;
    effort.budget /= 2;
    bool has_tried_above = false;
    for (int trial = 0; trial < most_trials; ++trial) {
      rate = parse_double(fmt::format("{:.3g}", rate)).value();
      Record tried = measure(rate, effort);
      const LimitVerdict verdict = tried.load.value().verdict;
      const double edge = edge_in(tried.measurement);
      if (verdict == LimitVerdict::met) shown.low = rate;
      if (verdict != LimitVerdict::met) ceiling = std::min(ceiling, rate);
      if (verdict == LimitVerdict::missed) shown.high = std::min(shown.high, rate);
      if (verdict == LimitVerdict::met || shown.low == 0) keep(std::move(tried));
      record_.load->max_rate = shown;
      hooks_.changed(row_);

      rate = std::min(edge, ceiling) / margin;
      if (rate > std::sqrt(margin) * shown.low) continue;
      rate = margin * std::max(edge, shown.low);
      // With no edge, the calls alone are over the limit.
      if (edge == 0 || rate >= shown.high || std::exchange(has_tried_above, true)) break;
    }
  }

 private:
  Estimate closed_loop_rate() {
    Effort brief = effort_;
    brief.budget = std::min(effort_.budget, Seconds(1));
    brief.limit.reset();
    Record closed = measure(0, brief);
    closed.point.batch = 1;
    return closed.throughput();
  }

  Record measure(double rate, const Effort& effort) {
    Record trial{.point = record_.point};
    Task task = task_;
    task.arrivals.rate = rate;
    // One cruel draw of arrivals must not recur in every trial.
    task.arrivals.seed += std::llround(1000 * rate);
    const SchedulerHooks own{.prepare = [&](size_t) { return task; },
                             .check =
                                 [&](size_t, const Effective& effective, const TensorMap& outputs) {
                                   if (!std::exchange(is_checked_, true))
                                     hooks_.check(row_, effective, outputs);
                                 },
                             .changed = [](size_t) {}};
    measure_rows(runtimes_, {&trial, 1}, std::array{RowGroup{0}}, effort, own);
    if (trial.status != Status::ok) throw CaseFailure(trial.status, trial.reason);
    return trial;
  }

  void keep(Record trial) {
    record_.measurement = std::move(trial.measurement);
    record_.summary = trial.summary;
    record_.load = std::move(trial.load);
  }

  Runtimes& runtimes_;
  Record& record_;
  size_t row_;
  const Effort& effort_;
  const SchedulerHooks& hooks_;
  Task task_;
  bool is_checked_ = false;
};

}  // namespace

void search_rate(Runtimes& runtimes, std::span<Record> records, size_t row, const Effort& effort,
                 const SchedulerHooks& hooks) {
  attempt(records[row], [&] { RateSearch(runtimes, records[row], row, effort, hooks).run(); });
  records[row].complete = true;
  hooks.changed(row);
}

}  // namespace infermeter
