#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/once.hpp"
#include "graph/onnx/staged_model.hpp"
#include "kernels/summary.hpp"
#include "prepare/scoring/output_tally.hpp"
#include "prepare/sweep_plan.hpp"

namespace infermeter {

/// A row's model, inputs and settings, ready for a worker. Its scratch files go with it.
struct PreparedCase {
  std::shared_ptr<const Workload> work;
  SessionConfig config;
  bool cold_caches = false;
  std::vector<std::string> changes{};  ///< made to the model, in words
  std::optional<StagedModel> converted{};
  /// What the conversion's own checks add to the row's error.
  std::optional<double> conversion_error{};
  Likeness conversion_likeness{};  ///< on its samples, if those were the user's
  std::string conversion_fault{};  ///< why those checks prove nothing, if so
  ScratchFile artifact{};
  std::unique_ptr<Scratch> engine_folder{};
  Arrivals arrivals{};

  /// The workload's checks from that one on, but for those whose size it was not compiled for.
  Checks::Calls calls_from(size_t first) const;
  Task task() const { return {config, work->inputs.path(), cold_caches, {}, arrivals}; }
};

/// Takes a planned row to where a worker can run it, and judges what the worker did. Every command
/// that runs a case goes through it. The steps, in order:
///
///   check_device → convert → prepare → (score) → verify → finish
///
/// `convert` and `prepare` do their work once. The steps throw whatever fails the row; see
/// `attempt`.
class CasePipeline {
 public:
  /// The plan must outlive it.
  explicit CasePipeline(const SweepPlan& plan) : CasePipeline(plan, plan.rows()) {}
  /// For other cases of the plan's models.
  CasePipeline(const SweepPlan& plan, std::vector<SweepPlan::Row> rows);

  /// A record for each row, and the environment.
  Result blank_result() const;

  /// Checks that the row's runtime and device are there, and take its model and its settings.
  void check_device(size_t row);
  /// Brings the model to the row's batch and precision. The caller may then change the result.
  PreparedCase& convert(size_t row, Record& record);
  /// Starts a compiler that may run beside others. `prepare` must follow before anything is timed.
  void compile_in_background(size_t row);
  /// How many of those this machine has room for.
  size_t most_compiling() const;
  /// Takes the steps above if the row has not, compiles it where its back end needs that, looks
  /// at the kernels of a narrow precision, and makes the calls that check it beside the timed one.
  PreparedCase& prepare(size_t row, Record& record);
  /// Gives the row its accuracy, if there is data for that and it has none yet.
  void score(size_t row, Record& record);
  /// Puts on the row what its worker really ran and how far its outputs are from the reference,
  /// with a warning for each difference from what was asked. Throws RunError when it ran on another
  /// device, or when the outputs are plainly wrong. Returns the error, which it also does for a
  /// file that has only itself for a reference.
  std::optional<OutputError> verify(size_t row, Record& record, const Effective& effective,
                                    const TensorMap& outputs) const;
  /// Throws NoDropIn with that reason, if the row's model is to be saved and not by force.
  void refuse_to_save(Record& record, const std::string& fault) const;
  /// Adds the warnings about the measurement, or advice for a row that failed, and lets go of its
  /// files and of its share of a workload.
  void finish(size_t row, Record& record);

  /// Lets go of the row's own files, which `prepare` would make again.
  void set_aside(size_t row) { states_[row].prepared.reset(); }
  bool has_labels(size_t row) const { return rows_[row].model->evaluation.has_value(); }
  /// What `prepare` saw of the kernels, if it looked.
  const std::optional<KernelSummary>& kernels(size_t row) const { return states_[row].kernels; }
  /// The most of their budgets that these records will still use.
  Seconds time_left(std::span<const Record> records) const;

 private:
  // Rows that differ only in their runtime's settings or their precision share one.
  struct SharedWork {
    size_t row = 0;                        // one of those rows
    std::shared_ptr<SharedWork> leader{};  // for B in a comparison, A's
    Once<std::shared_ptr<const Workload>> work{};
    // By back end, device and precision, so that one that fails costs its time once.
    std::map<std::string, Once<Converted>> conversions{};
    // By the same, since threads and streams change no result.
    std::map<std::string, OutputTally> later_calls{};
  };
  struct State {
    std::shared_ptr<SharedWork> shared;
    std::optional<PreparedCase> prepared{};
    std::unique_ptr<CachedCompilation> compiling{};
    bool is_compiled = false;
    std::optional<KernelSummary> kernels{};
    std::optional<OutputTally> later_calls{};
  };

  std::optional<std::string> format_obstacle(size_t row) const;
  void make_workload(SharedWork& shared);
  std::shared_ptr<const Workload> workload(size_t row);
  void change_precision(size_t row, PreparedCase& prepared, Record& record);
  std::string digest_of(size_t row) const;
  void start_compiling(size_t row);
  void compile(size_t row, Record& record);
  OutputTally blank_tally(size_t row) const;
  void check_later_calls(size_t row, Record& record);
  std::optional<OutputError> judge_outputs(size_t row, Record& record,
                                           const TensorMap& outputs) const;

  const SweepPlan& plan_;
  Runtimes& runtimes_;
  const SweepOptions& options_;
  std::vector<SweepPlan::Row> rows_;
  ArtifactCache cache_;
  std::vector<State> states_;
};

}  // namespace infermeter
