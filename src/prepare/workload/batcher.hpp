#pragma once

#include <string>
#include <vector>

#include "prepare/workload/samples.hpp"
#include "result/warning.hpp"
#include "sources/model_source.hpp"

namespace infermeter {

/// Finds a batch rewrite of one model that gives what single runs give.
class Batcher {
 public:
  /// Tries rewrites on a few distinct samples. A node whose results go wrong is made to run once
  /// per sample. Throws UnsupportedError, naming the node, when that does not help, and CaseFailure
  /// when the original does not run.
  Batcher(Runtimes& runtimes, ModelSource& source, FeedPlan plan, uint64_t seed);

  /// The plan, with the batch axes that suited the graph best.
  const FeedPlan& plan() const { return plan_; }
  BatchedModel rewrite(int64_t batch) const;

  struct Checked {
    TensorMap inputs;
    TensorMap expected;
  };
  /// Runs a rewritten model, saved at `file`, on the plan's inputs at a batch, beside single runs.
  /// Throws UnsupportedError when they differ, and CaseFailure.
  Checked check(const BatchedModel& model, const Path& file, int64_t batch);

  /// What a user should know of a rewrite: what was done, and what distorts its speed.
  std::vector<std::string> describe(const BatchedModel& model) const;
  Warnings warnings(const BatchedModel& model) const;

 private:
  void learn_shapes(const SingleRuns& runs);
  void choose_axes();
  void settle(const SingleRuns& runs);
  std::optional<size_t> first_wrong_node(const BatchedModel& model, const SingleRuns& runs,
                                         std::span<const int64_t> order);
  std::optional<size_t> node_named_in(const std::string& message, const BatchedModel& model) const;

  Runtimes& runtimes_;
  ModelSource& source_;
  FeedPlan plan_;
  uint64_t seed_;
  Model model_;
  Facts facts_;
  std::set<size_t> per_sample_;
};

}  // namespace infermeter
