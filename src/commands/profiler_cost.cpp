#include "commands/profiler_cost.hpp"

#include <algorithm>

#include "base/lists.hpp"
#include "measure/staged_run.hpp"
#include "predict/networks/networks.hpp"

namespace infermeter {
namespace {

// What lies between the sum of a network's kernels and its unprofiled call.
struct Excess {
  double ms = 0;
  double kernels = 0;
};

Excess excess_of(Runtimes& runtimes, const SessionConfig& base, Model model, Worker& plain,
                 Worker& profiled) {
  constexpr int rounds = 5;
  constexpr Round round{.max_calls = 6, .duration_ms = 10, .lead_in_ms = 0.05};
  fill_weights(model, 0);
  const StagedRun staged(runtimes, base, model, network_inputs(model));
  SessionConfig config = staged.task().config;
  for (Worker* worker : {&plain, &profiled}) {
    config.profile = worker == &profiled;
    worker->load(config);
    worker->first_run(staged.task().inputs);
  }
  std::vector<double> calls_ms;
  int cpu = -1;
  for (int turn = 0; turn < rounds; ++turn) {
    append(calls_ms, calls_ms_of(plain.time_round(round, cpu)));
    profiled.time_round(round, cpu);
  }
  Excess excess{.ms = -median(calls_ms)};
  for (const Kernel& kernel : profiled.kernels())
    excess = {excess.ms + kernel.ms, excess.kernels + 1};
  return excess;
}

}  // namespace

ProfilerCost measure_profiler_cost(Runtimes& runtimes, const SessionConfig& base, int64_t kernels,
                                   int64_t ports) {
  const int64_t inputs = std::clamp<int64_t>(ports / 2, 1, 64);
  const auto plain = runtimes.start_worker();
  const auto profiled = runtimes.start_worker();
  const Excess few = excess_of(runtimes, base, empty_network(1), *plain, *profiled);
  const Excess many = excess_of(runtimes, base, idle_network(std::clamp<int64_t>(kernels, 10, 125)),
                                *plain, *profiled);
  const Excess call =
      inputs > 1 ? excess_of(runtimes, base, empty_network(inputs), *plain, *profiled) : few;
  const double kernel_ms = (many.ms - few.ms) / std::max(many.kernels - few.kernels, 1.0);
  // No profiler is that far off, so something else disturbed the networks.
  constexpr double most_added_ms = 0.02;
  constexpr double most_dropped_ms = 0.005;
  if (kernel_ms > most_added_ms || kernel_ms < -most_dropped_ms) return {};
  return {kernel_ms, std::max(kernel_ms * call.kernels - call.ms, 0.0)};
}

}  // namespace infermeter
