#include "measure/observer.hpp"
#include "base/progress.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "result/queue_replay.hpp"

namespace infermeter {
namespace {

// A round of several streams makes about three untimed calls on each, to load them all from before
// its start until after its end. Long calls therefore get fewer, longer rounds.
Share for_streams(Share share, double call_ms) {
  constexpr double untimed_calls = 3;
  const double planned_ms = std::max(share.round.duration_ms, call_ms);
  share.round.duration_ms = std::max(share.round.duration_ms, untimed_calls * call_ms);
  const double part = planned_ms / (share.round.duration_ms + untimed_calls * call_ms);
  share.rounds = 1 + static_cast<int64_t>(static_cast<double>(share.rounds) * part);
  return share;
}

}  // namespace

Observer::Observer(std::unique_ptr<Worker> worker, const Task& task, const Effort& effort,
                   const Measurement& so_far, double quota)
    : task_(task),
      effort_(effort.on_device(task.config.device)),
      worker_(std::move(worker)),
      quota_(quota) {
  observation_.load_ms = worker_->load(task.config).elapsed_ms;
  observation_.first_run_ms = worker_->first_run(task.inputs);

  Warmup warmup(effort_, observation_.first_run_ms);
  int cpu = -1;
  while (const auto round = warmup.next_round()) {
    const std::vector<double> calls_ms = time_calls(*round, cpu);
    warmup.add_round(calls_ms, std::exchange(gpu_, {}).value_or(GpuReadings{}).clock_mhz);
  }
  calls_per_s_.clear();
  cpu_ms_.clear();
  observation_.warmup_ms = warmup.spent_ms();
  observation_.warmup_calls = warmup.calls();
  observation_.setup_ms = to_ms(worker_->busy_time());
  if (task.arrivals.rate > 0) {
    const double capacity = 1000 * static_cast<double>(task.config.streams) / warmup.call_ms();
    share_ = plan_window(effort_, so_far, observation_.setup_ms, task.arrivals, capacity);
    return;
  }
  share_ = plan_share(effort_, so_far, observation_.setup_ms, warmup.call_ms());
  if (task.config.streams > 1) share_ = for_streams(share_, warmup.call_ms());
}

bool Observer::wants_round() const {
  if (std::ssize(calls_ms_) < share_.least_calls) return true;
  return std::ssize(observation_.round_medians_ms) < share_.rounds &&
         std::ssize(calls_ms_) < share_.calls;
}

void Observer::run_round(int& cpu) {
  // A fixed number of calls can keep one process busy for minutes.
  if (effort_.iterations) refresh_progress();
  Round round = share_.round;
  round.max_calls = std::min(round.max_calls, share_.calls - std::ssize(calls_ms_));
  const QuotaUse before = quota_ > 0 ? worker_->quota_use() : QuotaUse{};
  const Seconds start = worker_->busy_time();
  const std::vector<double> calls_ms = time_calls(round, cpu);
  if (quota_ > 0) {
    const QuotaUse after = worker_->quota_use();
    cpu_time_ += after.cpu_time - before.cpu_time;
    rounds_time_ += worker_->busy_time() - start;
    observation_.throttled_ms += to_ms(after.throttled - before.throttled);
  }
  observation_.round_medians_ms.push_back(median(calls_ms));
  calls_ms_.insert(calls_ms_.end(), calls_ms.begin(), calls_ms.end());
}

// Rounds are short, so a quota takes its toll between them, or on calls that the median ignores.
// Without a pause, no more calls can be made than the quota has processor time for.
std::optional<double> Observer::sustained_calls_per_s() const {
  const int64_t threads = std::max<int64_t>(effective().threads, 1) * task_.config.streams;
  if (quota_ <= 0 || quota_ >= static_cast<double>(threads)) return std::nullopt;
  const double share = std::min(1.0, quota_ * (rounds_time_ / cpu_time_));
  if (!calls_per_s_.empty()) {
    const auto add_time = [](double sum, double rate) { return sum + 1 / rate; };
    return share * static_cast<double>(calls_per_s_.size()) /
           std::accumulate(calls_per_s_.begin(), calls_per_s_.end(), 0.0, add_time);
  }
  const double mean_ms =
      std::reduce(calls_ms_.begin(), calls_ms_.end()) / static_cast<double>(calls_ms_.size());
  return 1000 / std::max(mean_ms / share, median(calls_ms_));
}

void Observer::finish(int64_t turn, Measurement& measurement) {
  observation_.turn = turn;
  if (is_accelerator(task_.config.device) && !task_.config.profile) {
    observation_.device_ms = worker_->ask({.action = Action::device_time}).device_ms;
    if (gpu_ && effort_.reads_energy && measurement.observations.empty())
      add_readings(gpu_, worker_->ask({.action = Action::energy}).gpu);
  }
  add_readings(measurement.gpu, gpu_);
  if (!calls_per_s_.empty()) observation_.calls_per_s = median(calls_per_s_);
  if (auto& window = observation_.queueing) {
    describe_tail(calls_ms_, effort_.limit, *window);
  } else {
    observation_.calls_per_s = sustained_calls_per_s().value_or(observation_.calls_per_s);
  }
  observation_.cpu_ms =
      std::reduce(cpu_ms_.begin(), cpu_ms_.end()) / static_cast<double>(cpu_ms_.size());
  observation_.peak_memory_mb = worker_->ask({.action = Action::peak_memory}).peak_memory_mb;
  observation_.spent_ms = to_ms(worker_->busy_time());
  measurement.add(observation_, calls_ms_);
}

TensorMap Observer::outputs(Scratch& scratch) {
  // State has moved on with each call, and the reference is for its start.
  return task_.config.state.empty() ? worker_->outputs(scratch)
                                    : worker_->run(task_.inputs, scratch);
}

std::vector<double> Observer::time_calls(Round round, int& cpu) {
  round.max_calls = std::min(round.max_calls, task_.most_calls_per_round.value_or(round.max_calls));
  round.cold = task_.cold_caches;
  const Reply reply = worker_->time_round(round, cpu);
  add_readings(gpu_, reply.gpu);
  cpu_ms_.push_back(reply.cpu_ms);
  if (round.arrivals.rate > 0) {
    const QueueReplay replay{reply.service_ms, task_.config.streams, round.arrivals.is_even,
                             round.arrivals.seed};
    observation_.queueing.emplace(reply.queueing).replayed =
        replay.at(round.arrivals.rate, effort_.limit);
  } else if (task_.config.streams > 1) {
    // Several streams give the time that passed for each call that they counted.
    calls_per_s_.push_back(1000 / reply.elapsed_ms);
  }
  return calls_ms_of(reply);
}

}  // namespace infermeter
