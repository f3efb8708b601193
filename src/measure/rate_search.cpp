#include "measure/rate_search.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr int most_trials = 6;
// The search ends once the rates that held and did not are this near, as a share of the higher.
constexpr double near_enough = 0.08;
// Of the rate at which the streams never rest.
constexpr double first_share = 0.6;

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
    for (int trial = 0; trial < most_trials && ceiling - shown.low > near_enough * ceiling;
         ++trial) {
      rate = parse_double(fmt::format("{:.3g}", rate)).value();
      Record tried = measure(rate, effort_);
      const LimitVerdict verdict = tried.load.value().verdict;
      (verdict == LimitVerdict::met ? shown.low : ceiling) = rate;
      if (verdict == LimitVerdict::missed) shown.high = rate;
      if (verdict == LimitVerdict::met || shown.low == 0) keep(std::move(tried));
      record_.load->max_rate = shown;
      hooks_.changed(row_);
      if (shown.low == 0 && is_hopeless()) break;
      rate = (shown.low + ceiling) / 2;
    }
  }

 private:
  Estimate closed_loop_rate() {
    Effort brief = effort_;
    brief.budget = std::min(effort_.budget, Seconds(1));
    brief.limit.reset();
    Record closed = measure(0, brief);
    closed.point.batch = 1;
    call_ms_ = closed.time().value;
    return closed.throughput();
  }

  // No rate helps where a call alone is over the limit.
  bool is_hopeless() const { return call_ms_ > effort_.limit.value().ms; }

  Record measure(double rate, const Effort& effort) {
    Record trial{.point = record_.point};
    Task task = task_;
    task.arrivals.rate = rate;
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
  double call_ms_ = 0;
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
