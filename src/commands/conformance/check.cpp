#include "commands/conformance/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/lists.hpp"
#include "commands/conformance/cases.hpp"

namespace infermeter {
namespace {

bool is_any_device(const std::string& /*device*/) { return true; }
bool is_cuda_device(const std::string& device) { return device == "cuda" || device == "tensorrt"; }

struct ConformanceCase {
  const char* name;
  bool (*applies_to)(const std::string& device);
  std::string (*run)(GraphRunner&);
};

// Neighbours share a session where they can. Those that need a worker of their own come last.
constexpr auto conformance_cases = std::to_array<ConformanceCase>({
    {"outputs", is_any_device, check_right_outputs},
    {"new_inputs", is_any_device, check_new_inputs},
    {"fp32", is_any_device, check_true_fp32},
    {"nvml", is_cuda_device, check_nvml},
    {"wait", is_accelerator, check_wait},
    {"device_time", is_accelerator, check_device_time},
    {"state", is_any_device, check_carried_state},
    {"types", is_any_device, check_integer_types},
    {"fp16", is_any_device, check_fp16},
    {"transfers", is_accelerator, check_transfers},
    {"cuda_graph", is_cuda_device, check_cuda_graph},
    {"streams", is_accelerator, check_streams},
    {"kernel_times", is_cuda_device, check_kernel_times},
});

std::vector<KnownGraph> graphs_for(const GraphRunner& runner) {
  std::vector<KnownGraph> graphs = {layer_graph(), types_graph(), half_graph()};
  if (!is_accelerator(runner.device())) return graphs;
  graphs.push_back(upload_graph());
  for (const int64_t size : product_sizes(runner)) graphs.push_back(product_graph(size));
  return graphs;
}

void run_cases(GraphRunner& runner, const CheckOptions& options, DeviceCheck& check) {
  const std::string place = fmt::format("checking {} on {}: ", check.backend, check.device);
  options.on_step(place + "compiling");
  runner.compile(graphs_for(runner));
  bool has_hung = false;
  for (const ConformanceCase& each : conformance_cases) {
    if (!each.applies_to(check.device)) continue;
    CaseResult& result = check.cases.emplace_back(CaseResult{each.name});
    if (has_hung) {
      result.detail = "an earlier case gave no answer";
      continue;
    }
    options.on_step(place + each.name);
    try {
      result.detail = each.run(runner);
      result.outcome = Outcome::passed;
      result.cpu_nodes = runner.effective()->cpu_nodes;
    } catch (const std::runtime_error& error) {
      const Status status = status_of(error);
      result.outcome = status == Status::unsupported ? Outcome::unsupported : Outcome::failed;
      result.detail = error.what();
      has_hung = status == Status::timeout;
      if (result.outcome == Outcome::failed) runner.end_worker();
    }
  }
  if (const auto& effective = runner.effective()) {
    check.gpu = effective->gpu;
    check.driver = effective->driver;
    check.software_adapter = effective->software_adapter;
  }
}

// What is missing is not checked, but what is there and breaks as it starts has failed.
void record_no_start(DeviceCheck& check, bool is_missing, const std::string& reason) {
  if (is_missing) {
    check.reason = reason;
  } else {
    check.cases.push_back({"start", Outcome::failed, reason});
  }
}

DeviceCheck check_one_device(Runtimes& runtimes, const CheckOptions& options,
                             const std::string& backend, const std::string& device) {
  const Probe& probe = *runtimes.availability(backend).probe;
  DeviceCheck check{backend, probe.version, device};
  options.on_step(fmt::format("checking {} on {}", backend, device));
  std::optional<GraphRunner> runner;
  try {
    runner.emplace(runtimes, SessionConfig{.backend = backend,
                                           .runtime = runtimes.runtime(backend),
                                           .device = device,
                                           .gpu = {.index = options.gpu_index}});
  } catch (const CaseFailure& failure) {
    const bool is_listed = has(probe.devices, device);
    record_no_start(check, failure.status == Status::unsupported || !is_listed, failure.what());
    return check;
  }
  run_cases(*runner, options, check);
  return check;
}

}  // namespace

int64_t DeviceCheck::count(Outcome outcome) const {
  return std::ranges::count(cases, outcome, &CaseResult::outcome);
}

Outcome DeviceCheck::outcome() const {
  for (const Outcome each : {Outcome::failed, Outcome::passed, Outcome::unsupported}) {
    if (count(each) > 0) return each;
  }
  return Outcome::not_checked;
}

std::vector<std::string> checkable_backends(const RuntimesSettings& settings) {
  std::vector<std::string> names = settings.backends;
  for (const auto& [name, capabilities] : settings.capabilities) {
    if (!capabilities.is_offered) names.push_back(name);
  }
  return names;
}

std::vector<DeviceCheck> check_backends(Runtimes& runtimes, const CheckOptions& options) {
  std::vector<DeviceCheck> checks;
  for (const std::string& backend :
       options.backends.empty() ? checkable_backends(runtimes.settings()) : options.backends) {
    options.on_step("checking " + backend);
    const Availability& found = runtimes.availability(backend);
    if (!found.probe) {
      record_no_start(checks.emplace_back(DeviceCheck{backend}),
                      found.status == Status::unsupported, found.reason);
      continue;
    }
    std::vector<std::string> devices =
        options.devices.empty() ? found.probe->devices : options.devices;
    // A probe leaves out a GPU that it cannot reach, and why is what its owner most needs to learn.
    const std::string usual_gpu(runtimes.capabilities(backend).usual_gpu);
    if (options.devices.empty() && !usual_gpu.empty()) add_new(devices, usual_gpu);
    if (devices.empty()) checks.push_back({.backend = backend, .reason = "it lists no device"});
    for (const std::string& device : devices)
      checks.push_back(check_one_device(runtimes, options, backend, device));
  }
  return checks;
}

}  // namespace infermeter
