#pragma once

#include <memory>
#include <vector>

#include "base/files.hpp"
#include "base/scratch.hpp"
#include "measure/stopping.hpp"
#include "measure/worker.hpp"

namespace infermeter {

/// What a worker needs in order to run a case.
struct Task {
  SessionConfig config;
  Path inputs;  ///< a pack
  bool cold_caches = false;
  std::optional<int64_t> most_calls_per_round{};
  Arrivals arrivals{};
};

/// Takes one fresh worker through its life, to get one observation of a case. Every method throws
/// what a Worker throws.
class Observer {
 public:
  /// Loads the model, runs it once and warms it up. `task` must outlive it. `quota` is the host's.
  Observer(std::unique_ptr<Worker> worker, const Task& task, const Effort& effort,
           const Measurement& so_far, double quota);

  bool wants_round() const;
  /// See Worker::time_round for `cpu`.
  void run_round(int& cpu);
  /// Of a task that profiles. Call it once, after the last round; it counts against the budget.
  std::vector<Kernel> kernels() { return worker_->kernels(); }
  /// Adds the observation. Call it once, after the last round.
  void finish(int64_t turn, Measurement& measurement);
  /// The outputs for the task's inputs. Call it after `finish`, so that it is no part of the peak
  /// memory.
  TensorMap outputs(Scratch& scratch);

  const Effective& effective() const { return worker_->effective(); }
  double resident_bytes() const { return worker_->resident_bytes(); }

 private:
  std::vector<double> time_calls(Round round, int& cpu);
  std::optional<double> sustained_calls_per_s() const;

  const Task& task_;
  Effort effort_;
  std::unique_ptr<Worker> worker_;
  Observation observation_;
  Share share_{};
  std::vector<double> calls_ms_;
  std::vector<double> calls_per_s_;  // one from each round, where several streams run
  std::vector<double> cpu_ms_;       // one from each round
  std::optional<GpuReadings> gpu_;
  double quota_;
  Seconds cpu_time_{};     // in the timed rounds, under a quota,
  Seconds rounds_time_{};  // and how long those took
};

}  // namespace infermeter
