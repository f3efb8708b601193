#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "commands/tune/answers.hpp"
#include "commands/tune/tune_plan.hpp"
#include "prepare/pipeline.hpp"
#include "tune/search.hpp"

namespace infermeter {

/// Runs the cases of a search, one process at a time. Each stands on the planned row that has its
/// back end, device and batch. The methods are those of SearchHooks.
class Candidates {
 public:
  /// The plan must outlive it. `effort` sizes each process.
  Candidates(const TunePlan& plan, const Effort& effort);

  std::vector<Record>& rows() { return rows_; }
  const PlannedModel& model(size_t row) const { return *planned_[row].model; }
  const Answers& answers() const { return answers_; }

  bool observe(const Rows& rows, std::optional<Seconds> allowed);
  bool score(size_t row, std::optional<Seconds> allowed);
  std::optional<Agreement> compare(size_t row, std::optional<Seconds> allowed);
  void set_aside(size_t row);
  /// The files that the row runs. Throws whatever fails a row.
  const PreparedCase& prepared(size_t row);

 private:
  void convert(size_t row);
  bool is_worth_timing(size_t row);
  void take_turn(const Rows& rows);
  void verify(size_t row, const Effective& effective, const TensorMap& outputs);

  Runtimes& runtimes_;
  Effort effort_;
  bool batch_is_given_;
  std::vector<SweepPlan::Row> planned_;
  CasePipeline pipeline_;
  Answers answers_;
  std::vector<Record> rows_ = pipeline_.blank_result().records;
  std::set<size_t> converted_;
  std::map<size_t, Agreement> agreements_;
  int64_t next_turn_ = 0;
};

}  // namespace infermeter
