#include "prepare/conversion/measured_costs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "base/lists.hpp"
#include "base/progress.hpp"
#include "base/tensor_pack.hpp"
#include "graph/core/tensor_ops.hpp"
#include "measure/staged_run.hpp"
#include "predict/int8_probes.hpp"
#include "predict/networks/networks.hpp"

namespace infermeter {
namespace {

// A probe's forms are timed moments apart, so that a change in the machine's speed seldom touches
// one alone. A runtime that loads quickly gets more passes, of which the fastest call counts.
std::vector<double> time_probes(Runtimes& runtimes, const SessionConfig& config,
                                std::span<const Int8Probe> probes) {
  constexpr Round round{.max_calls = 16, .duration_ms = 3, .lead_in_ms = 0.2};
  constexpr Seconds enough{0.5};
  ProgressReport progress;
  progress.say("timing int8 kernels");
  std::deque<StagedRun> runs;
  for (const Int8Probe& probe : probes) {
    Model model = probe.model;
    fill_weights(model, 0);
    runs.emplace_back(runtimes, config, model, network_inputs(model));
  }
  std::vector<double> times_ms(probes.size(), INFINITY);
  const auto worker = runtimes.start_worker();
  int cpu = -1;
  do {
    for (size_t i = 0; i < runs.size(); ++i) {
      worker->load(runs[i].task().config);
      worker->first_run(runs[i].task().inputs);
      times_ms[i] =
          std::min(times_ms[i], std::ranges::min(calls_ms_of(worker->time_round(round, cpu))));
    }
  } while (worker->busy_time() < enough);
  return times_ms;
}

}  // namespace

Int8Costs measured_int8_costs(Runtimes& runtimes, const std::string& backend,
                              const Int8Scheme& scheme, const ArtifactCache& cache) {
  const SessionConfig config = runtimes.plain_config(backend, 1);
  const Environment& machine = runtimes.host().machine();
  const std::vector<std::string> kinds = int8_work_kinds();
  const std::string key =
      fmt::format("{} {} {} {} {} {}", kinds, machine.infermeter_version, machine.cpu,
                  machine.instruction_sets, config.backend, runtimes.identify(config).runtime);
  const ScratchFile pack(runtimes.scratch().new_path(".pack"));
  if (!cache.fetch(key, pack.path())) {
    const std::vector<Int8Probe> probes = int8_probes(scheme);
    TensorMap prices;
    for (const auto& [kind, ns] : fit_int8_costs(probes, time_probes(runtimes, config, probes)))
      prices[kind] = make_tensor(ElementType::float32, {}, [price = ns](int64_t) { return price; });
    write_pack(pack.path(), prices);
    try {
      cache.store(key, pack.path(), {});
    } catch (const RunError&) {  // NOLINT(bugprone-empty-catch): the next run measures again
    }
  }
  Int8Costs costs;
  for (const auto& [kind, price] : read_pack(pack.path())) costs[kind] = to_floats(price).at(0);
  return costs;
}

}  // namespace infermeter
