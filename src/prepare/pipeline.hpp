#pragma once

#include <map>
#include <memory>
#include <optional>

#include "prepare/kernel_summary.hpp"
#include "prepare/sweep_plan.hpp"

namespace infermeter {

/// A row's model, inputs and settings, ready for a worker. Its scratch files go with it.
struct Prepared {
  std::shared_ptr<const Workload> work;
  std::optional<StagedModel> converted;
  ScratchFile artifact;
  SessionConfig config;
  std::vector<std::string> changes;  ///< made to the model, in words

  Task task() const { return {config, work->inputs.path(), cold_caches}; }
  bool cold_caches = false;
  std::unique_ptr<Scratch> engine_folder{};
  std::unique_ptr<CachedCompilation> compiling{};
};

/// Takes planned rows through the changes of batch and precision, and through a compiler. The
/// methods throw whatever fails a row.
class Preparer {
 public:
  Preparer(Runtimes& runtimes, const SweepOptions& options, const SweepPlan& plan);

  /// Checks that the row's runtime and device are there.
  void check_device(size_t row, Record& record);
  /// The ONNX file that the row stands for.
  Prepared prepare(size_t row, Record& record);
  /// Adds the artifact, for a back end that must compile first.
  void compile(size_t row, Prepared& prepared, Record& record);
  /// Starts on that, where the compiler may run beside others. `compile` must follow before
  /// anything is timed.
  void compile_in_background(size_t row, Prepared& prepared);
  /// How many of those this machine has room for.
  size_t most_compiling() const;
  /// Lets go of the row's share of a workload. Returns advice on the inputs, for a row that failed.
  std::string release(size_t row);

 private:
  // Rows that differ only in their runtime's settings or their precision share one.
  struct SharedWork {
    std::shared_ptr<const Workload> work;
    std::exception_ptr failure;
    size_t row = 0;                      // one of those rows
    std::shared_ptr<SharedWork> leader;  // for B in a comparison, A's
  };

  void make_workload(SharedWork& shared);
  std::shared_ptr<const Workload> workload(size_t row);
  std::string digest_of(size_t row, const Prepared& prepared) const;
  void start_compiling(size_t row, Prepared& prepared);
  void convert(PlannedModel& model, Prepared& prepared, Record& record);

  Runtimes& runtimes_;
  const SweepOptions& options_;
  const SweepPlan& plan_;
  ArtifactCache cache_;
  std::vector<std::shared_ptr<SharedWork>> work_;  // by row
};

}  // namespace infermeter
