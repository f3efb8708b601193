#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/once.hpp"
#include "prepare/workload/batcher.hpp"
#include "prepare/workload/open_batch.hpp"
#include "prepare/workload/workload.hpp"
#include "result/warning.hpp"

namespace infermeter {

/// A model with its inputs planned, from which workloads at any batch are made. What it has to
/// learn by running the model, it learns once and only when it is needed.
class WorkloadBuilder {
 public:
  /// Runs nothing. Throws InputError or UnsupportedError, as plan_inputs does.
  /// Outputs are checked against `original`, if there is one, in place of the model's own.
  WorkloadBuilder(Runtimes& runtimes, ModelSource& source, InputOptions options,
                  Purpose purpose = Purpose::timing, ModelSource* original = nullptr);

  ModelSource& source() const { return source_; }
  int64_t default_batch() const { return plan_.default_batch; }
  /// The plan so far, whose guessed sizes may yet change.
  const FeedPlan& first_plan() const { return plan_; }
  /// The plan, with sizes that the reference runtime accepts where any were found.
  const FeedPlan& plan();
  const InputOptions& options() const { return options_; }
  /// For the user's samples that cannot share a batch with the first one.
  const std::vector<FeedPlan>& other_sizes() const { return other_sizes_; }

  /// Plans again as if `--shape` had given these, unless the model rules them out. Call it before
  /// any workload is made.
  void take_shapes(const std::map<std::string, Shape>& shapes);
  /// The shapes that it took so.
  const std::map<std::string, Shape>& taken_shapes() const { return taken_shapes_; }

  /// Whether the model gives each sample its own result at this batch, or at `open_batch`, with no
  /// rewrite. Throws UnsupportedError when that is unknown and the model is to be deployed.
  bool takes_batch(int64_t batch);
  /// What to tell the user when `takes_batch` found that the file mixes its samples.
  std::optional<Warning> mixing_warning(int64_t batch);
  /// Throws what Batcher's constructor throws, each time.
  Batcher& batcher();

  /// Throws UnsupportedError or RunError when the model cannot be run at this batch.
  Workload workload(int64_t batch);

  /// Gives a workload other values of the same shapes, which `fed` describes, and the outputs to
  /// expect of them. It is left as it was if the model does not run on them.
  void replace_inputs(Workload& work, const TensorMap& inputs, std::vector<InputRecord> fed);

  /// For running the model as it is on the reference runtime, or on its own if no other reads its
  /// format. Throws CaseFailure.
  SessionConfig reference_config();

  /// Which inputs and flags to look at, when the model fails on its inputs.
  std::string input_advice() const;
  /// Throws CaseFailure when the inputs alone would not fit in memory.
  void check_room(int64_t batch) const;

 private:
  OpenBatch try_batch(int64_t batch);
  Reference load_original();
  SessionConfig reference_at(int64_t batch);
  SessionConfig reference_for(const Workload& work);
  bool is_reshaped(int64_t batch) const;
  /// Returns the model that it loaded for that, or null.
  Checks::Reference add_reference(Workload& work);
  void add_checks(Workload& work, Checks::Reference loaded = {});
  void add_other_sizes(Workload& work, Checks& checks) const;

  Runtimes& runtimes_;
  ModelSource& source_;
  InputOptions options_;
  Purpose purpose_;
  ModelSource* original_;
  FeedPlan plan_;
  std::vector<FeedPlan> other_sizes_;
  std::map<std::string, Shape> taken_shapes_;
  bool plan_was_tried_ = false;
  std::vector<SingleRuns>
      single_runs_;  // on distinct samples, and then those that are still to be tried
  std::map<int64_t, OpenBatch> open_batches_;
  Once<Batcher> batcher_;
};

}  // namespace infermeter
