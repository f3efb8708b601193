#include "commands/calibrate/model_timer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/tensor_pack.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/onnx_file.hpp"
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

StagedRun::StagedRun(Runtimes& runtimes, SessionConfig base, const Model& model,
                     const TensorMap& inputs)
    : task_{std::move(base)} {
  const auto new_file = [&](std::string_view suffix) {
    return files_.emplace_back(runtimes.scratch().new_path(suffix)).path();
  };
  SessionConfig& config = task_.config;
  config.precision = precision_of(model);
  config.outputs = names_of(model.graph.outputs);
  for (const auto& [name, tensor] : inputs) config.input_shapes[name] = tensor.shape;
  const WeightFile weights(model, new_file(".weights"));
  config.model_path = new_file(".onnx");
  save_onnx(model, config.model_path, &weights);
  task_.inputs = new_file(".pack");
  write_pack(task_.inputs, inputs);

  const Capabilities& backend = runtimes.capabilities(config.backend);
  if (!backend.compiles_ahead) return;
  const Path artifact = new_file(backend.artifact_extension);
  runtimes.compile(config, {artifact});
  config.artifact_path = artifact;
}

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
  if (follows_reference(base_.device)) reference_.emplace(runtimes, base_, reference_threads);
}

std::pair<double, Speed> ModelTimer::run(const Task& task, bool profiled,
                                         const TimingOrder& order) {
  // Another network teaches more than another call of this one.
  constexpr double round_ms = 10;
  constexpr int64_t most_calls = 5;
  if (!worker_ || !worker_->alive() || loads_ >= loads_for_each_process ||
      worker_->resident_bytes() > largest_kept_process_bytes) {
    loads_ = 0;
    worker_ = runtimes_.start_worker();
  }
  ++loads_;
  SessionConfig config = task.config;
  config.profile = profiled;
  worker_->load(config);
  const double first_ms = worker_->first_run(task.inputs);
  if (const Effective& ran = worker_->effective();
      ran.threads != base_.threads && base_.device == "cpu") {
    throw RunError(fmt::format("the runtime ran on {}, not as asked; pass --threads {}",
                               plural(ran.threads, "thread"), ran.threads));
  }
  const bool is_cold = order.other_bytes > 0;
  const auto calls = std::max(
      order.least_calls,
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
  if (is_cold) worker_->time_round({}, cpu);
  const double ms = median(calls_ms_of(worker_->time_round(round, cpu)));
  return {ms, {before_ms, read_reference()}};
}

Timing ModelTimer::time(const Model& model, const TensorMap& inputs, const TimingOrder& order) {
  const StagedRun staged(runtimes_, base_, model, inputs);
  Timing timing{.other_bytes = order.other_bytes};
  if (shows_kernels_) {
    timing.kernels_speed = run(staged.task(), true, order).second;
    timing.kernels = worker_->kernels();
    shows_kernels_ = !timing.kernels.empty();
  }
  if (order.wants_whole || !shows_kernels_) {
    std::tie(timing.whole_ms, timing.whole_speed) = run(staged.task(), false, order);
  }
  return timing;
}

}  // namespace infermeter
