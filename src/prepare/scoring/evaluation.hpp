#pragma once

#include <map>
#include <optional>

#include "prepare/scoring/classifier.hpp"
#include "prepare/workload/workload_builder.hpp"

namespace infermeter {

/// The accuracy of one model's cases on a labelled data set.
class Evaluation {
 public:
  /// Runs a few samples on the reference, if it takes the model. Throws InputError when the labels
  /// do not suit the model.
  Evaluation(Runtimes& runtimes, WorkloadBuilder& builder, const DataSet& data, StateLinks state,
             std::string output);

  /// Streams the whole set through a case, and puts the result on its row. Throws RunError.
  void score(const SessionConfig& config, const Workload& work, Record& record);

 private:
  DataCalls calls_for(const FeedPlan& plan, int64_t samples) const;
  /// Keeps the classes that it chose as those to agree with.
  Scored score_baseline(const SessionConfig& config, const DataCalls& calls, Blob& choices);

  Runtimes& runtimes_;
  const WorkloadBuilder& builder_;
  const DataSet& data_;
  StateLinks state_;
  std::string output_;
  std::optional<Classifier> classifier_;
  std::map<int64_t, Blob> baselines_;  // by batch with state, whose streams depend on it; else one
};

}  // namespace infermeter
