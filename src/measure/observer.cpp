#include "measure/observer.hpp"

#include <algorithm>
#include <utility>

#include "base/signals.hpp"
#include "base/tensor_pack.hpp"

namespace infermeter {
namespace {

TensorMap fetch_outputs(Worker& worker, Scratch& scratch) {
  const ScratchFile file(scratch.new_path(".pack"));
  worker.ask({.action = Action::save_outputs, .file = file.path()});
  return read_pack(file.path());
}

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

Observer::Observer(const Task& task, const Effort& effort, const WorkerLimits& limits,
                   const Measurement& so_far)
    : task_(task), effort_(effort.on_device(task.config.device)), worker_(limits) {
  const Reply loaded = worker_.ask({.action = Action::load, .config = task.config});
  effective_ = loaded.effective;
  observation_.load_ms = loaded.elapsed_ms;
  observation_.first_run_ms =
      worker_.ask({.action = Action::first_run, .file = task.inputs}).elapsed_ms;

  Warmup warmup(effort_, observation_.first_run_ms);
  int cpu = -1;
  while (const auto round = warmup.next_round()) {
    const std::vector<double> calls_ms = time_calls(*round, cpu);
    warmup.add_round(calls_ms, std::exchange(gpu_, {}).value_or(GpuReadings{}).clock_mhz);
  }
  calls_per_s_.clear();
  observation_.warmup_ms = warmup.spent_ms();
  observation_.warmup_calls = warmup.calls();
  observation_.setup_ms = to_ms(worker_.busy_time());
  share_ = plan_share(effort_, so_far, observation_.setup_ms, warmup.call_ms());
  if (task.config.streams > 1) share_ = for_streams(share_, warmup.call_ms());
}

bool Observer::wants_round() const {
  if (std::ssize(calls_ms_) < share_.least_calls) return true;
  return std::ssize(observation_.round_medians_ms) < share_.rounds &&
         std::ssize(calls_ms_) < share_.calls;
}

void Observer::run_round(int& cpu) {
  Round round = share_.round;
  round.max_calls = std::min(round.max_calls, share_.calls - std::ssize(calls_ms_));
  const std::vector<double> calls_ms = time_calls(round, cpu);
  observation_.round_medians_ms.push_back(median(calls_ms));
  calls_ms_.insert(calls_ms_.end(), calls_ms.begin(), calls_ms.end());
}

void Observer::finish(int64_t turn, Measurement& measurement) {
  observation_.turn = turn;
  if (is_accelerator(task_.config.device) && !task_.config.profile) {
    observation_.device_ms = worker_.ask({.action = Action::device_time}).device_ms;
    if (gpu_ && effort_.reads_energy && measurement.observations.empty())
      add_readings(gpu_, worker_.ask({.action = Action::energy}).gpu);
  }
  add_readings(measurement.gpu, gpu_);
  if (!calls_per_s_.empty()) observation_.calls_per_s = median(calls_per_s_);
  observation_.peak_memory_mb = worker_.ask({.action = Action::peak_memory}).peak_memory_mb;
  observation_.spent_ms = to_ms(worker_.busy_time());
  measurement.add(observation_, calls_ms_);
}

TensorMap Observer::outputs(Scratch& scratch) {
  // State has moved on with each call, and the reference is for its start.
  return task_.config.state.empty() ? fetch_outputs(worker_, scratch)
                                    : run_once(worker_, task_.inputs, scratch);
}

std::vector<double> Observer::time_calls(Round round, int& cpu) {
  round.max_calls = std::min(round.max_calls, task_.most_calls_per_round.value_or(round.max_calls));
  round.cold = task_.cold_caches;
  // Processors are disturbed one by one, so rounds can be compared only on the same one. With more
  // threads, the choice of processors is the pool's.
  const bool follows = effective_.threads == 1 && task_.config.streams == 1;
  while (true) {
    const int suspensions = suspension_count();
    const Reply reply =
        worker_.ask({.action = Action::round, .round = round, .cpu = follows ? cpu : -1});
    if (follows) cpu = reply.cpu;
    if (suspension_count() != suspensions) continue;
    add_readings(gpu_, reply.gpu);
    // Several streams give the time that passed for each call that they counted.
    if (task_.config.streams > 1) calls_per_s_.push_back(1000 / reply.elapsed_ms);
    std::vector<double> calls_ms(reply.times_ns.size());
    // A coarse clock can read 0, which has no logarithm.
    std::ranges::transform(reply.times_ns, calls_ms.begin(), [](int64_t ns) {
      return static_cast<double>(std::max<int64_t>(ns, 1)) / 1e6;
    });
    return calls_ms;
  }
}

TensorMap run_once(Worker& worker, const Path& inputs, Scratch& scratch) {
  worker.ask({.action = Action::first_run, .file = inputs});
  return fetch_outputs(worker, scratch);
}

}  // namespace infermeter
