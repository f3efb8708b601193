#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "commands/pairs.hpp"
#include "prepare/pipeline.hpp"

namespace infermeter {

/// Measures every combination of some models and axes: `bench`, `eval` and `compare`.
class Sweep {
 public:
  /// Reads the models and plans the rows, but measures nothing. Throws InputError.
  Sweep(Runtimes& runtimes, SweepOptions options) : plan_(runtimes, std::move(options)) {}

  Result& result() { return result_; }
  /// Every file that the sweep reads.
  const std::vector<Path>& files() const { return plan_.files(); }
  /// Measures the rows that are not complete, calling `changed` as they advance. When it throws
  /// Interrupted, the result holds all that was measured.
  void run(const std::function<void()>& changed);
  Seconds time_left() const { return pipeline_.time_left(result_.records); }

 private:
  void begin(size_t row);
  Task prepare(size_t row);
  void check(size_t row, const Effective& effective, const TensorMap& outputs);
  void run_for_outputs(size_t row);
  void advance(size_t row);
  void keep_resumed(size_t row);
  void warn_of_idle_settings();
  void explain_slowdowns();

  SweepPlan plan_;
  CasePipeline pipeline_{plan_};
  Result result_ = pipeline_.blank_result();
  std::optional<Pairs> pairs_;
  std::map<size_t, Record> resumed_;  // by row, as each last stood with figures
};

}  // namespace infermeter
