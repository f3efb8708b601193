#include "measure/stopping.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "result/case.hpp"

namespace infermeter {
namespace {

constexpr int64_t unlimited = std::numeric_limits<int64_t>::max();

// The rest of the budget is left for the reference run and for processes that overrun.
constexpr double planned_share_of_budget = 0.85;
constexpr double planned_processes = 12;
// Stopping at the first lucky streak would make intervals too narrow.
constexpr size_t processes_before_early_stop = 8;
constexpr double budgets_for_a_gate = 4;
constexpr double round_ms = 25;
// A warm-up round counts as progress when it beats the best before it by this factor.
constexpr double warmup_gain = 0.97;
// As in trtexec.
constexpr double gpu_warmup_ms = 200;
constexpr int64_t calls_for_p99 = 500;
constexpr double longest_for_least_calls_ms = 2500;

double planned_ms(const Effort& effort) { return to_ms(effort.budget) * planned_share_of_budget; }
double slot_ms(const Effort& effort) { return planned_ms(effort) / planned_processes; }

double spent_ms(const Measurement& measurement) {
  const auto spent = measurement.column(&Observation::spent_ms);
  return std::reduce(spent.begin(), spent.end());
}

size_t fewest_processes(std::span<const Measurement* const> cases) {
  size_t processes = std::numeric_limits<size_t>::max();
  for (const Measurement* each : cases) processes = std::min(processes, each->observations.size());
  return processes;
}

bool has_spent(const Effort& effort, std::span<const Measurement* const> cases, double budgets) {
  const size_t processes = fewest_processes(cases);
  if (processes < effort.least_processes) return false;
  double spent = 0;
  for (const Measurement* each : cases)
    spent += spent_ms(*each) / static_cast<double>(cases.size());
  // Stop at the number of processes that comes nearest to the plan.
  return spent + spent / static_cast<double>(processes) / 2 > budgets * planned_ms(effort);
}

int64_t fixed_calls(const Effort& effort, const Measurement& so_far, double setup_ms) {
  const auto processes = static_cast<int64_t>(
      std::clamp<double>(planned_ms(effort) / setup_ms, static_cast<double>(effort.least_processes),
                         processes_before_early_stop));
  const int64_t processes_left = std::max<int64_t>(processes - std::ssize(so_far.observations), 1);
  return (*effort.iterations - so_far.calls() + processes_left - 1) / processes_left;
}

}  // namespace

Effort Effort::on_device(const std::string& device) const {
  Effort effort = *this;
  if (!is_accelerator(device)) return effort;
  effort.least_warmup_ms = gpu_warmup_ms;
  effort.reads_energy = !iterations && budget >= Effort{}.budget;
  if (iterations || budget_is_given) return effort;
  effort.least_processes = few_processes;
  effort.least_calls = calls_for_p99 / static_cast<int64_t>(few_processes);
  return effort;
}

Warmup::Warmup(const Effort& effort, double first_run_ms)
    : effort_(effort), call_ms_(first_run_ms), best_ms_(first_run_ms) {}

std::optional<Round> Warmup::next_round() const {
  if (effort_.warmup) {
    if (calls_ >= *effort_.warmup) return std::nullopt;
    return Round{.max_calls = *effort_.warmup - calls_, .duration_ms = round_ms};
  }
  const double limit_ms = std::max(slot_ms(effort_) / 2, 5 * effort_.least_warmup_ms);
  if (calls_ > 0 && spent_ms_ >= effort_.least_warmup_ms &&
      (rounds_without_gain_ >= 2 || spent_ms_ + call_ms_ > limit_ms)) {
    return std::nullopt;
  }
  return Round{.max_calls = unlimited, .duration_ms = std::min(round_ms / 3, limit_ms / 4)};
}

void Warmup::add_round(std::span<const double> calls_ms, std::optional<double> clock_mhz) {
  calls_ += std::ssize(calls_ms);
  spent_ms_ += std::reduce(calls_ms.begin(), calls_ms.end());
  call_ms_ = median({calls_ms.begin(), calls_ms.end()});
  const bool has_risen = clock_mhz_ && clock_mhz && *clock_mhz_ < warmup_gain * *clock_mhz;
  clock_mhz_ = clock_mhz;
  rounds_without_gain_ =
      has_risen || call_ms_ < warmup_gain * best_ms_ ? 0 : rounds_without_gain_ + 1;
  best_ms_ = std::min(best_ms_, call_ms_);
}

Share plan_share(const Effort& effort, const Measurement& so_far, double setup_ms, double call_ms) {
  // A call longer than a round refills the caches in a small part of its own time.
  const double lead_in_ms = call_ms < round_ms && effort.warmup != 0 ? round_ms / 10 : 0;
  if (effort.iterations) {
    const int64_t calls = fixed_calls(effort, so_far, setup_ms);
    return {{calls, round_ms, lead_in_ms}, unlimited, calls};
  }
  // A long budget buys more processes before it buys longer ones.
  const double slot = slot_ms(effort);
  const double timed_ms = std::min(std::max(slot - setup_ms, slot / 2), std::max(1000.0, setup_ms));
  const double duration_ms = std::min(round_ms, timed_ms / 4);
  const auto whole_calls = [&](double ms) { return std::ceil(ms / call_ms) * call_ms; };
  const double rounds = std::round(timed_ms / (whole_calls(duration_ms) + whole_calls(lead_in_ms)));
  const bool is_quick =
      static_cast<double>(effort.least_calls) * call_ms <= longest_for_least_calls_ms;
  return {{unlimited, duration_ms, lead_in_ms},
          std::max<int64_t>(std::lround(rounds), 1),
          unlimited,
          is_quick ? effort.least_calls : 0};
}

Share plan_window(const Effort& effort, const Measurement& so_far, double setup_ms,
                  const Arrivals& arrivals, double capacity) {
  constexpr double least_window_ms = 1000;
  constexpr double most_window_ms = 20'000;
  constexpr double least_requests = 5;
  constexpr double most_requests = 100'000;
  const double usual_ms =
      std::clamp(planned_ms(effort) / few_processes - setup_ms, least_window_ms, most_window_ms);
  const double usual = arrivals.rate * usual_ms / 1000;
  // A rate near the capacity gets longer windows, but one past it needs no queue to settle.
  const double utilisation = arrivals.rate / capacity;
  const double wanted = utilisation < 1 ? 3 * requests_to_settle(utilisation) : 0;
  const int64_t requests =
      effort.iterations
          ? fixed_calls(effort, so_far, setup_ms)
          : std::llround(std::max(std::clamp(wanted, usual, 3 * usual), least_requests));
  Round window{.max_calls = std::min(requests, static_cast<int64_t>(most_requests)),
               .arrivals = arrivals};
  // Each process has other arrivals, and both sides of a comparison the same.
  window.arrivals.seed += so_far.observations.size();
  return {window, 1, window.max_calls};
}

bool is_finished(const Effort& effort, const Measurement& so_far) {
  // It is one of several looks.
  constexpr double early_doubt = 0.01;
  const std::array alone = {&so_far};
  if (effort.limit && !effort.iterations) {
    const bool is_loaded = so_far.observations.front().queueing.has_value();
    const LimitVerdict verdict = is_loaded ? summarise_load(so_far, effort.limit).verdict
                                           : judge_calls(so_far, *effort.limit, early_doubt);
    if (verdict == LimitVerdict::undecided) return is_out_of_time(effort, alone);
    if (is_loaded) return true;
  }
  return is_finished(effort, alone, estimate_over_time(so_far.column(&Observation::median_ms)));
}

bool is_finished(const Effort& effort, std::span<const Measurement* const> cases,
                 const Estimate& estimate) {
  if (effort.iterations) {
    return std::ranges::all_of(cases,
                               [&](const auto* m) { return m->calls() >= *effort.iterations; });
  }
  const size_t processes = fewest_processes(cases);
  if (processes >= std::max(effort.least_processes, processes_before_early_stop) &&
      estimate.relative_width() <= target_width) {
    return true;
  }
  return has_spent(effort, cases, 1);
}

bool is_out_of_time(const Effort& effort, std::span<const Measurement* const> cases) {
  return has_spent(effort, cases, budgets_for_a_gate);
}

Seconds time_left(const Effort& effort, const Measurement& so_far) {
  const double spent = spent_ms(so_far);
  const auto done = static_cast<double>(so_far.observations.size());
  if (done == 0) return from_ms(planned_ms(effort));
  if (effort.iterations) {
    const auto calls = static_cast<double>(so_far.calls());
    return from_ms(spent * std::max(static_cast<double>(*effort.iterations) / calls - 1, 0.0));
  }
  const auto least = static_cast<double>(effort.least_processes);
  return from_ms(std::max({planned_ms(effort) - spent, spent * (least / done - 1), 0.0}));
}

}  // namespace infermeter
