#pragma once

#include <functional>
#include <vector>

#include "commands/profiler_cost.hpp"
#include "kernels/kernel_rows.hpp"
#include "prepare/pipeline.hpp"

namespace infermeter {

/// A sweep in which each row also gets its kernels and the machine's peaks. Every row has a twin
/// that runs under the runtime's profiler, and the two are measured like a compared pair, so that
/// drift cannot part the kernels' times from the row's own, unprofiled one.
class Profiling {
 public:
  /// Reads the models and plans the rows, but measures nothing. Throws InputError.
  Profiling(Runtimes& runtimes, SweepOptions options);

  Result& result() { return result_; }
  /// Every file that it reads.
  const std::vector<Path>& files() const { return plan_.files(); }

  /// Calls `changed` as the rows advance. When it throws Interrupted, the result holds all that was
  /// measured.
  void run(const std::function<void()>& changed);
  Seconds time_left() const { return pipeline_.time_left(measured_); }

 private:
  // What a row and its twin need while they are being measured.
  struct Pair {
    std::optional<ProfiledModel> model;  // nothing for an artifact
    std::optional<StagedModel> tagged_file;
    std::vector<std::vector<Kernel>> kernels;  // by process
    ProfilerCost cost{};
  };

  size_t rows() const { return pairs_.size(); }
  Task prepare_row(size_t row);
  Task prepare_twin(size_t row);
  void observe(size_t index, Observer& observer);
  void measure_cost(size_t row);
  void publish(size_t row);
  void add_peaks();

  Runtimes& runtimes_;
  SweepPlan plan_;
  CasePipeline pipeline_{plan_};
  Result result_ = pipeline_.blank_result();
  std::vector<Pair> pairs_;
  std::vector<Record> measured_;  // the rows, then their twins
};

}  // namespace infermeter
