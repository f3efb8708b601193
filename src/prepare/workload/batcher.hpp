#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "prepare/workload/samples.hpp"
#include "result/warning.hpp"
#include "sources/model_source.hpp"

namespace infermeter {

/// What is to become of a changed model.
enum class Purpose {
  timing,      ///< it need only do the work of the inputs that are timed
  deployment,  ///< it must be a drop-in for the original
  forced,      ///< it should be one, but is saved even if it is not
};

/// Why a model for deployment is not saved, which a command that has `--force` may add to.
struct NoDropIn : UnsupportedError {
  using UnsupportedError::UnsupportedError;

  UnsupportedError with_force() const {
    return UnsupportedError(what() + std::string(" (--force writes it anyway)"));
  }
};

/// Finds a batch rewrite of one model that gives what single runs give.
class Batcher {
 public:
  /// Tries rewrites on a few distinct samples. A node whose results go wrong is made to run once
  /// per sample. Throws UnsupportedError, naming the node, when that does not help, and CaseFailure
  /// when the original does not run. For deployment it also refuses a rewrite that is no drop-in.
  Batcher(Runtimes& runtimes, ModelSource& source, FeedPlan plan, InputOptions options,
          Purpose purpose);

  /// The plan, with the batch axes that suited the graph best.
  const FeedPlan& plan() const { return plan_; }
  BatchedModel rewrite(int64_t batch) const;
  /// Whether a rewrite takes only the sizes of the plan, and the values that decided them.
  bool fixes_sizes() const { return method_ == Method::rewrite; }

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
  enum class Method { rewrite, declare, loop };

  BatchedModel rewrite_at_fixed_sizes(int64_t batch) const;
  std::map<std::string, size_t> state_axes() const;
  bool must_keep_sizes() const;
  Reference load_original() const;

  void make_drop_in(const SingleRuns& runs);
  bool gives_single_runs(std::span<const SingleRuns> trials);
  void learn_shapes(const SingleRuns& runs);
  void choose_axes();
  void settle(const SingleRuns& runs);
  std::optional<size_t> first_wrong_node(const BatchedModel& model, const SingleRuns& runs,
                                         std::span<const int64_t> order);
  std::optional<size_t> node_named_in(const std::string& message, const BatchedModel& model) const;

  Runtimes& runtimes_;
  ModelSource& source_;
  FeedPlan plan_;
  InputOptions options_;
  Purpose purpose_;
  Model model_;
  Facts facts_;
  std::set<size_t> per_sample_;
  Method method_ = Method::rewrite;
  std::string unproven_;  // why the single runs could show no fault, if so
};

}  // namespace infermeter
