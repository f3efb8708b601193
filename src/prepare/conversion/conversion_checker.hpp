#pragma once

#include <optional>
#include <string>
#include <vector>

#include "prepare/conversion/precision_options.hpp"
#include "prepare/scoring/classifier.hpp"

namespace infermeter {

/// What a model is calibrated and checked on.
struct Samples {
  FeedPlan plan;
  const DataSet* data = nullptr;  ///< null for the plan's own inputs
  StateLinks state;
  uint64_t seed = 0;
};

/// How far a converted model's outputs are from the original's. All are infinite when it fails.
struct Deviation {
  double worst = 0;  ///< the error of the worst call
  // These leave out integer outputs and changes of shape, which any rounding can cause.
  double worst_smooth = 0;
  double typical = 0;   ///< the root mean square over the calls
  std::string failure;  ///< why it did not run
  bool lacks_kernels = false;
};

/// Runs converted models on ONNX Runtime's CPU provider, beside their original. Every method throws
/// CaseFailure when the original does not run, or when a limit is met.
class ConversionChecker {
 public:
  ConversionChecker(Runtimes& runtimes, const Model& original, Samples samples,
                    const PrecisionOptions& options);

  /// What every value of the main graph holds, over the calibration samples.
  /// With `ranges_only`, a value that only a Relu or a Clip reads gets the summary of that result.
  ValueSummaries observe(const Model& model, bool ranges_only);
  int64_t calibration_samples() const;

  /// Sets the batch of the calls from now on. It is the plan's at first.
  void check_at(int64_t batch);
  int64_t checked_batch() const { return samples_.plan.batch; }

  /// Unoptimised, the runtime computes just what the graph says. Optimised, it uses its own
  /// kernels.
  Deviation deviation(const Model& model, bool optimised);
  /// The top-1 accuracy that is lost on the calibration samples. Throws InputError without labels.
  double accuracy_drop(const Model& model, bool optimised);
  /// Why the target's own runtime and device do not load the model; empty when they do.
  std::string refusal(const Model& model, const Case& target);

 private:
  Feed feed_for(int64_t samples, const Model& model) const;

  Runtimes& runtimes_;
  const Model& original_;
  Samples samples_;
  const PrecisionOptions& options_;
  std::vector<TensorMap> expected_;
  std::optional<Classifier> classifier_;
  double original_top1_ = 0;
};

}  // namespace infermeter
