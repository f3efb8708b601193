#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "prepare/pipeline.hpp"
#include "prepare/scoring/top_choices.hpp"
#include "tune/search.hpp"

namespace infermeter {

/// Judges the answers of a search's cases where `--data` cannot: by the labels of the calibration
/// data, or by the original's top choices. Its methods throw whatever fails a row.
class Answers {
 public:
  /// The plan must outlive it. Runs a few samples if the calibration data has the only labels.
  explicit Answers(const SweepPlan& plan);

  bool scores_calibration() const { return classifier_.has_value(); }
  /// Why the calibration data's labels are of no use, if it has such labels.
  const Warnings& warnings() const { return warnings_; }

  /// The first row that either of these sees sets how many samples there is time for.
  Accuracy accuracy(const PlannedModel& model, const PreparedCase& prepared, const Record& row);
  Agreement agreement(const PlannedModel& model, const PreparedCase& prepared, const Record& row);

 private:
  using Tally = std::map<std::string, Agreement>;  // by output

  int64_t affordable(const Record& row);
  DataCalls calls_on(const DataSet& data, const PlannedModel& model, const Workload& work,
                     const Record& row);
  Tally tally_feed(const PlannedModel& model, const PreparedCase& prepared, const Feed& feed,
                   const std::function<int64_t(int64_t call)>& real_samples);
  Tally tally_given(const PlannedModel& model, const PreparedCase& prepared);

  Runtimes& runtimes_;
  const SweepOptions& options_;
  std::optional<Classifier> classifier_;
  Warnings warnings_;
  std::optional<int64_t> affordable_;
  std::map<int64_t, std::vector<Choices>> expected_;  // the original's in each call, by batch
};

}  // namespace infermeter
