#pragma once

#include <memory>

#include "measure/worker.hpp"

namespace infermeter {

/// Where workers run. Whatever measures or plans asks this about the machine, and not the system.
class Host {
 public:
  virtual ~Host() = default;

  /// The runtimes' versions are the caller's to fill in.
  virtual const Environment& machine() const = 0;
  /// The default number of threads: the fast physical cores of one NUMA node, within any quota.
  virtual int64_t cores() const = 0;
  virtual double available_bytes() const = 0;
  /// The clock by which budgets are spent.
  virtual Clock::time_point now() const { return Clock::now(); }
  virtual std::unique_ptr<Worker> start(const WorkerLimits& limits) = 0;
};

/// This machine.
std::unique_ptr<Host> make_local_host();

}  // namespace infermeter
