#pragma once

#include <map>
#include <optional>
#include <vector>

#include "prepare/pipeline.hpp"
#include "tune/search.hpp"

namespace infermeter {

/// Runs the rows of a search, one process at a time. Each stands on a planned row, whose model,
/// back end, device and batch it has. The methods are those of an SearchHooks.
class Candidates {
 public:
  /// The arguments must outlive it. `effort` sizes each process.
  Candidates(Runtimes& runtimes, const SweepOptions& options, const SweepPlan& plan,
             const Effort& effort, std::vector<Record>& rows);

  bool observe(const Rows& rows, std::optional<Seconds> allowed);
  bool score(size_t row, std::optional<Seconds> allowed);
  void set_aside(size_t row) { states_[row].prepared.reset(); }

  /// The files that the row runs. Throws whatever fails a row.
  const Prepared& prepared(size_t row);

 private:
  struct State {
    size_t planned = 0;
    std::optional<Prepared> prepared;
    std::optional<KernelSummary> kernel_summary;
    std::optional<double> conversion_error;
  };

  template <class Step>
  bool attempt(size_t row, const Step& step);
  bool changes_nothing(size_t row) const;
  void take_turn(const Rows& rows);
  void verify(size_t row, const Effective& effective, const TensorMap& outputs);

  Runtimes& runtimes_;
  const SweepPlan& plan_;
  const Effort& effort_;
  Preparer preparer_;
  std::vector<Record>& rows_;
  std::vector<State> states_;
  // By planned row and precision, so that each costs its time once.
  std::map<std::pair<size_t, Precision>, std::exception_ptr> failures_;
  std::map<std::tuple<size_t, Precision, bool>, Accuracy> accuracies_;
  int64_t next_turn_ = 0;
};

}  // namespace infermeter
