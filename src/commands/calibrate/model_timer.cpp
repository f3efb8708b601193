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

bool Speed::is_steady() const { return std::abs(std::log(before_ms / after_ms)) < 0.1; }

ModelTimer::ModelTimer(Runtimes& runtimes, SessionConfig base, int64_t reference_threads)
    : runtimes_(runtimes), base_(std::move(base)) {
  constexpr int64_t most_lanes = 4;
  if (follows_reference(base_.device)) reference_.emplace(runtimes, base_, reference_threads);
  // The idle threads of a pool would spin beside the model that is being timed.
  const bool is_alone = base_.threads > 1 || is_accelerator(base_.device);
  lanes_.resize(is_alone ? 1 : std::clamp<int64_t>(runtimes.host().cores(), 1, most_lanes));
}

void ModelTimer::begin_load(Lane& lane, bool profiled) {
  if (!lane.worker || !lane.worker->alive() || lane.loads >= loads_for_each_process ||
      lane.worker->resident_bytes() > largest_kept_process_bytes) {
    lane.loads = 0;
    lane.worker = runtimes_.start_worker();
  }
  ++lane.loads;
  SessionConfig config = lane.staged->task().config;
  config.profile = lane.is_profiled = profiled;
  lane.worker->begin_load(config);
  lane.is_loading = true;
}

std::pair<double, Speed> ModelTimer::run(Lane& lane) {
  // Another network teaches more than another call of this one.
  constexpr double round_ms = 10;
  constexpr int64_t most_calls = 5;
  for (Lane& each : lanes_) {
    try {
      if (std::exchange(each.is_loading, false)) each.worker->finish_load();
    } catch (const CaseFailure&) {
      each.failure = std::current_exception();
    }
  }
  if (lane.failure) std::rethrow_exception(std::exchange(lane.failure, nullptr));
  Worker& worker = *lane.worker;
  const TimingOrder& order = lane.order;
  const double first_ms = worker.first_run(lane.staged->task().inputs);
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
  const double before_ms = read_reference();
  // The second call still allocates, and the reference has used the caches.
  const Round round{.max_calls = calls,
                    .duration_ms = 1e5,
                    .lead_in_ms = 1e-3,
                    .cold = is_cold,
                    .other_bytes = order.other_bytes};
  if (is_cold) worker.time_round({}, cpu);
  const double ms = median(calls_ms_of(worker.time_round(round, cpu)));
  return {ms, {before_ms, read_reference()}};
}

void ModelTimer::start(size_t lane, const Model& model, const TensorMap& inputs,
                       const TimingOrder& order) {
  Lane& own = lanes_.at(lane);
  own.staged.emplace(runtimes_, base_, model, inputs);
  own.order = order;
  begin_load(own, shows_kernels_);
}

Timing ModelTimer::finish(size_t lane) {
  Lane& own = lanes_.at(lane);
  Timing timing{.other_bytes = own.order.other_bytes};
  if (own.is_profiled) {
    timing.kernels_speed = run(own).second;
    timing.kernels = own.worker->kernels();
    shows_kernels_ = !timing.kernels.empty();
    if (shows_kernels_ && !own.order.wants_whole) return timing;
    begin_load(own, false);
  }
  std::tie(timing.whole_ms, timing.whole_speed) = run(own);
  return timing;
}

Timing ModelTimer::time(const Model& model, const TensorMap& inputs, const TimingOrder& order) {
  start(0, model, inputs, order);
  return finish(0);
}

}  // namespace infermeter
