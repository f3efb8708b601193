#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "measure/runtimes.hpp"

namespace infermeter {

/// How a worker of a FakeHost behaves with one model.
struct Script {
  double call_ms = 1;
  double load_ms = 10;
  double bytes = 1e6;              ///< that it holds once it is loaded
  double output = 1;               ///< by which the one value of each output follows the inputs
  std::string kernel_precision{};  ///< of its one product; empty when it shows no kernels
  std::optional<Action> crashes_in{};
  int64_t threads = 0;            ///< that it reports; 0 for those asked
  std::vector<Kernel> kernels{};  ///< that it shows, in place of that product
  std::function<double()> slowness = [] { return 1.0; };  ///< of a round that starts now
  // These act while requests arrive at a rate.
  double lag_ms = 0;         ///< by which it oversleeps
  int64_t stalled_call = 0;  ///< the one of each window, from 1, that takes longer
  double stall_ms = 0;
};

/// Workers that run nothing, and a clock that moves only by the time that they claim to take.
class FakeHost : public Host {
 public:
  struct Event {
    int worker;
    Action action;
    SessionConfig config;
  };

  const Environment& machine() const override { return machine_; }
  int64_t cores() const override { return machine_.usable_cpus; }
  double available_bytes() const override { return 1e9; }
  Clock::time_point now() const override { return time; }
  std::unique_ptr<Worker> start(const WorkerLimits& limits) override;

  void set_quota(double processors) { machine_.cpu_quota = processors; }
  int64_t count(Action action) const { return std::ranges::count(events, action, &Event::action); }

  std::function<Script(const SessionConfig&)> script = [](const SessionConfig&) {
    return Script{};
  };
  std::string version = "1.0";
  std::vector<Event> events;
  Clock::time_point time;
  double resident_bytes = 0;
  double most_resident_bytes = 0;
  int started = 0;

 private:
  Environment machine_{.cpu = "fake", .architecture = "x86_64", .usable_cpus = 8};
};

std::map<std::string, Capabilities> builtin_capabilities();

/// The built-in back ends, on a fake host.
struct FakeRuntimes {
  explicit FakeRuntimes(RuntimesSettings settings = {});

  Runtimes runtimes;
  FakeHost& host = dynamic_cast<FakeHost&>(runtimes.host());
};

}  // namespace infermeter
