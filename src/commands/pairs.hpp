#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "prepare/pipeline.hpp"
#include "result/difference.hpp"

namespace infermeter {

/// The comparisons of a paired sweep, whose first half of rows is A and whose second is B.
class Pairs {
 public:
  /// Keeps the differences that a resumed result has.
  Pairs(const SweepPlan& plan, Result& result);

  /// Whether the row's difference waits for its outputs.
  bool needs_outputs(size_t row) const;
  /// Makes any calls that the difference needs beside the timed one, whose outputs come after.
  void add_later_calls(size_t row, Runtimes& runtimes, const PreparedCase& prepared);
  void add_outputs(size_t row, const PreparedCase& prepared, const TensorMap& outputs);
  /// For a row that could not be run to get them.
  void lack_outputs(size_t row, const std::string& why);

  /// Whether the gate on time is decided for the row's pair, or more turns could not help it.
  bool is_decided(size_t row) const;
  /// Whether each turn is a look at the gate, after which measuring may stop or go on.
  bool is_sequential() const { return options_.gate.max_slowdown && !options_.effort.iterations; }

  /// Brings the result's comparisons and its gate up to date.
  void publish();
  /// The same after one row has changed. Of many pairs, the gate is brought up to date only now and
  /// then; it cannot pass before the last `publish`, as rows are unfinished until then.
  void publish(size_t row);

 private:
  std::optional<Comparison> compare(size_t pair, size_t least_turns) const;

  const SweepOptions& options_;
  Result& result_;
  size_t count_;
  size_t changes_ = 0;
  std::map<size_t, SideOutputs> later_outputs_;         // by row, until its first call
  std::vector<std::optional<SideOutputs>> outputs_;     // by row, until its twin has some
  std::vector<std::optional<Difference>> differences_;  // by pair
  std::vector<std::string> shared_weights_;             // by pair, in words
};

}  // namespace infermeter
