#pragma once

#include <optional>
#include <vector>

#include "prepare/pipeline.hpp"
#include "tune/search.hpp"

namespace infermeter {

/// Runs the cases of a search, one process at a time. Each stands on the planned row that has its
/// back end, device and batch. The methods are those of SearchHooks.
class Candidates {
 public:
  /// The plan must outlive it. `effort` sizes each process.
  Candidates(const SweepPlan& plan, const std::vector<Case>& cases, const Effort& effort);

  std::vector<Record>& rows() { return rows_; }

  bool observe(const Rows& rows, std::optional<Seconds> allowed);
  bool score(size_t row, std::optional<Seconds> allowed);
  void set_aside(size_t row) { pipeline_.set_aside(row); }
  /// The files that the row runs. Throws whatever fails a row.
  const PreparedCase& prepared(size_t row) { return pipeline_.prepare(row, rows_[row]); }

 private:
  bool is_worth_timing(size_t row);
  void take_turn(const Rows& rows);
  void verify(size_t row, const Effective& effective, const TensorMap& outputs);

  Runtimes& runtimes_;
  Effort effort_;
  CasePipeline pipeline_;
  std::vector<Record> rows_ = pipeline_.blank_result().records;
  int64_t next_turn_ = 0;
};

}  // namespace infermeter
