#include "commands/calibrate/model_timer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "predict/networks/networks.hpp"

namespace infermeter {
namespace {

// Each process has a bias of its own, so none is kept for long.
constexpr int readings_for_each_process = 240;
constexpr int loads_for_each_process = 60;
constexpr double largest_kept_process_bytes = 400.0 * 1024 * 1024;
// A GPU's libraries take a second to start, and go on growing as they load more kernels.
constexpr double most_gpu_growth_bytes = 3.0 * 1024 * 1024 * 1024;

SessionConfig with_threads(SessionConfig config, int64_t threads) {
  config.threads = threads;
  return config;
}

Model filled_reference() {
  Model model = reference_network();
  fill_weights(model, 0);
  return model;
}

}  // namespace

ReferenceTimer::ReferenceTimer(Runtimes& runtimes, SessionConfig base, int64_t threads)
    : runtimes_(runtimes),
      reference_(runtimes, with_threads(std::move(base), threads), filled_reference(),
                 network_inputs(reference_network())) {}

double ReferenceTimer::read_ms(int& cpu) {
  if (!worker_ || !worker_->alive() || (cpu < 0 && readings_ >= readings_for_each_process)) {
    readings_ = 0;
    worker_ = runtimes_.start_worker();
    worker_->load(reference_.task().config);
    worker_->first_run(reference_.task().inputs);
    int any_cpu = -1;
    worker_->time_round({.max_calls = 4, .duration_ms = 20}, any_cpu);
  }
  ++readings_;
  const Reply reply =
      worker_->time_round({.max_calls = 2, .duration_ms = 20, .lead_in_ms = 0.5}, cpu);
  // So that the readings around one round come from one process.
  cpu = std::max(cpu, 0);
  return std::ranges::min(calls_ms_of(reply));
}

bool Speed::is_steady() const {
  const auto agree = [](double one, double other, double within) {
    return one == other || std::abs(std::log(one / other)) < within;
  };
  return agree(before_ms, after_ms, 0.1) && agree(pooled_before_ms, pooled_after_ms, 0.15);
}

ModelTimer::ModelTimer(Runtimes& runtimes, SessionConfig base, int64_t reference_threads)
    : runtimes_(runtimes), base_(std::move(base)) {
  constexpr int64_t most_lanes = 4;
  if (follows_reference(base_.device)) reference_.emplace(runtimes, base_, reference_threads);
  const int64_t cores = runtimes.host().cores();
  // With fewer threads, the reference's would not lie on the same cores as the model's.
  if (reference_ && base_.threads > reference_threads && base_.threads >= cores)
    pooled_reference_.emplace(runtimes, base_, base_.threads);
  // More networks at once might not fit a GPU's memory.
  lanes_.resize(is_accelerator(base_.device) ? 1 : std::clamp<int64_t>(cores, 1, most_lanes));
}

void ModelTimer::begin_load(const Lane& lane, Process& process, bool profiled) {
  const double most_bytes = is_accelerator(base_.device)
                                ? process.first_bytes + most_gpu_growth_bytes
                                : largest_kept_process_bytes;
  // Tracing may leave a GPU's process slower to launch.
  const bool was_traced = is_accelerator(base_.device) && process.was_profiled && !profiled;
  if (!process.worker || !process.worker->alive() || was_traced ||
      process.loads >= loads_for_each_process || process.worker->resident_bytes() > most_bytes) {
    process = {};  // so that two never hold their models at once
    process.worker = runtimes_.start_worker();
  }
  ++process.loads;
  process.was_profiled = profiled;
  process.first_ms.reset();
  process.failure = nullptr;
  SessionConfig config = lane.staged->task().config;
  config.profile = profiled;
  process.worker->begin_load(config);
  process.awaited = Action::load;
}

void ModelTimer::settle() {
  // The first call on a GPU is mostly the host's work of choosing kernels, so those overlap too.
  for (const Action action : {Action::load, Action::first_run}) {
    for (Lane& lane : lanes_) {
      for (Process* process : {&lane.first, &lane.second}) {
        if (process->awaited != action) continue;
        process->awaited.reset();
        Worker& worker = *process->worker;
        try {
          if (action == Action::first_run) {
            process->first_ms = worker.receive(action).elapsed_ms;
            continue;
          }
          worker.finish_load();
          if (!is_accelerator(base_.device)) continue;
          worker.send({.action = Action::first_run, .file = lane.staged->task().inputs});
          process->awaited = Action::first_run;
        } catch (const CaseFailure&) {
          process->failure = std::current_exception();
        }
      }
    }
  }
}

std::pair<double, Speed> ModelTimer::run(const Lane& lane, Process& process) {
  // Another network teaches more than another call of this one.
  constexpr double round_ms = 10;
  constexpr int64_t most_calls = 5;
  settle();
  if (process.failure) std::rethrow_exception(process.failure);
  Worker& worker = *process.worker;
  const TimingOrder& order = lane.order;
  const double first_ms =
      process.first_ms ? *process.first_ms : worker.first_run(lane.staged->task().inputs);
  if (process.loads == 1) process.first_bytes = worker.resident_bytes();
  if (const Effective& ran = worker.effective();
      ran.threads != base_.threads && base_.device == "cpu") {
    throw RunError(fmt::format("the runtime ran on {}, not as asked; pass --threads {}",
                               plural(ran.threads, "thread"), ran.threads));
  }
  const bool is_cold = order.other_bytes > 0;
  // A pool's threads take a few calls to wake and to share the data out.
  const int64_t settled_calls = base_.threads > 1 ? 3 : 1;
  const auto calls = std::max(
      std::max(order.least_calls, settled_calls),
      is_cold ? 1
              : std::min(static_cast<int64_t>(round_ms / std::max(first_ms, 0.01)), most_calls));
  int cpu = -1;
  const auto read_reference = [&] { return reference_ ? reference_->read_ms(cpu) : 1; };
  const auto read_pooled = [&] {
    int any_cpu = -1;
    return pooled_reference_ ? pooled_reference_->read_ms(any_cpu) : 0;
  };
  Speed speed{.before_ms = read_reference(), .pooled_before_ms = read_pooled()};
  // The second call still allocates, and the reference has used the caches.
  const Round round{.max_calls = calls,
                    .duration_ms = 1e5,
                    .lead_in_ms = 1e-3,
                    .cold = is_cold,
                    .other_bytes = order.other_bytes};
  if (is_cold) worker.time_round({}, cpu);
  const double ms = median(calls_ms_of(worker.time_round(round, cpu)));
  speed.pooled_after_ms = read_pooled();
  speed.after_ms = read_reference();
  return {ms, speed};
}

void ModelTimer::start(size_t lane, const Model& model, const TensorMap& inputs,
                       const TimingOrder& order) {
  Lane& own = lanes_.at(lane);
  own.staged.emplace(runtimes_, base_, model, inputs);
  own.order = order;
  own.is_profiled = shows_kernels_;
  begin_load(own, own.first, own.is_profiled);
  if (uses_second(own)) begin_load(own, own.second, false);
}

bool ModelTimer::uses_second(const Lane& lane) const {
  return lane.is_profiled && lane.order.wants_whole && lane.order.fits_twice &&
         is_accelerator(base_.device);
}

Timing ModelTimer::finish(size_t lane) try {
  Lane& own = lanes_.at(lane);
  Timing timing{.other_bytes = own.order.other_bytes};
  if (own.is_profiled) {
    timing.kernels_speed = run(own, own.first).second;
    timing.kernels = own.first.worker->kernels();
    shows_kernels_ = !timing.kernels.empty();
    if (shows_kernels_ && !own.order.wants_whole) return timing;
    if (!uses_second(own)) begin_load(own, own.first, false);
  }
  std::tie(timing.whole_ms, timing.whole_speed) =
      run(own, uses_second(own) ? own.second : own.first);
  return timing;
} catch (const CaseFailure&) {
  // Some errors leave a GPU's context unusable.
  if (is_accelerator(base_.device)) lanes_.at(lane) = {};
  throw;
}

Timing ModelTimer::time(const Model& model, const TensorMap& inputs, const TimingOrder& order) {
  start(0, model, inputs, order);
  return finish(0);
}

}  // namespace infermeter
