#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/onnx/staged_model.hpp"
#include "prepare/conversion/precision_options.hpp"
#include "prepare/scoring/classifier.hpp"
#include "prepare/workload/checks.hpp"

namespace infermeter {

/// What a model is calibrated and checked on.
struct Samples {
  FeedPlan plan;
  const DataSet* data = nullptr;  ///< null for the plan's own inputs
  StateLinks state;
  uint64_t seed = 0;
  std::vector<FeedPlan> other_sizes{};
};

/// Where a converted model is run.
struct Runner {
  /// Unoptimised, the reference runtime computes just what the graph says. Optimised, it uses its
  /// own kernels.
  bool optimised = false;
  std::optional<SessionConfig> target{};  ///< another back end or device, in its place
  bool is_compiled = false;  ///< whether that one takes long to compile, and for one size
};

/// How far a converted model's outputs are from the original's. All are infinite when it fails.
struct Deviation {
  double worst = 0;
  double worst_unguessed = 0;  ///< without the calls on other ranges of values
  double typical = 0;          ///< the root mean square over the calls
  std::vector<std::pair<double, size_t>> by_call{};  ///< errors and their calls, the worst first
  std::string failure{};                             ///< why it did not run
  bool lacks_kernels = false;
  Likeness likeness{};
};

/// Runs converted models beside their original, whose outputs come from ONNX Runtime's CPU
/// provider. Every method throws CaseFailure when the original does not run, or when a limit is
/// met. The models that it is given are `without_defaults`.
class ConversionChecker {
 public:
  /// `source` is the model as the user has it, and `original` the same in float32.
  ConversionChecker(Runtimes& runtimes, Stager& stager, const Model& source, const Model& original,
                    Samples samples, const PrecisionOptions& options);

  /// What every value of the main graph holds over the calibration samples. A value that only a
  /// Relu or a Clip reads gets the summary of that result.
  ValueSummaries calibrate(const Model& model);
  /// The extremes of every value of the main graph, over the checks that are guesses or those that
  /// are not.
  ValueSummaries find_extremes(const Model& model, bool of_guesses);
  int64_t calibration_samples() const;

  /// Sets the batch of the calls from now on. It is the plan's at first.
  void check_at(int64_t batch);
  int64_t checked_batch() const { return samples_.plan.batch; }
  /// The user's samples of every size or else generated ones, and the usual variants of whatever
  /// is generated.
  const Checks& checks();
  /// Why the checks could not fail, with the remedy. Empty when they could.
  std::string why_unproven();
  /// Throws InputError for a limit on a measure of likeness that the checks cannot give.
  void check_limits();

  Deviation deviation(const Model& model, const Runner& runner, const Checks::Calls& calls);
  /// The top-1 accuracy that is lost on the calibration samples. Throws InputError without labels.
  double accuracy_drop(const Model& model, const Runner& runner);
  /// Why that back end and device do not load the model; empty when they do.
  std::string refusal(const Model& model, const Case& target);

 private:
  struct Loadable;

  Model runnable(Model model) const;
  Loadable stage(const Model& model, const Runner& runner);
  Feed feed_for(int64_t samples) const;
  void add_own_calls(Checks& checks) const;

  Runtimes& runtimes_;
  Stager& stager_;
  const Model& source_;
  const Model& original_;
  Samples samples_;
  const PrecisionOptions& options_;
  std::optional<StagedModel> original_file_;
  std::optional<Checks> checks_;
  std::optional<Classifier> classifier_;
  double original_top1_ = 0;
  int64_t versions_checked_ = 0;
};

}  // namespace infermeter
