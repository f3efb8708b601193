#include "prepare/kernel_summary.hpp"

namespace infermeter {

std::optional<KernelSummary> summarise_task(Runtimes& runtimes, const Task& task) {
  SessionConfig config = task.config;
  if (!is_narrow(config.precision)) return std::nullopt;
  config.profile = true;
  config.needs_times = false;
  config.streams = 1;
  Worker worker(runtimes.settings().limits);
  worker.ask({.action = Action::load, .config = config});
  worker.ask({.action = Action::first_run, .file = task.inputs});
  worker.ask({.action = Action::round, .round = {.max_calls = 3, .duration_ms = 50}});
  return summarise_kernels(worker.ask({.action = Action::kernels}).kernels,
                           std::string(name_of(config.precision)));
}

}  // namespace infermeter
