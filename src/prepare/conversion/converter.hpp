#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/precision.hpp"
#include "graph/precision/int8_gain.hpp"
#include "prepare/conversion/budget_fitter.hpp"
#include "result/precision_change.hpp"
#include "result/warning.hpp"
#include "runtime/artifact_cache.hpp"

namespace infermeter {

/// As int8_scheme_for takes it.
std::string instruction_set_of(const Environment& machine);

struct Converted {
  Model model{};
  PrecisionChange change{};
  /// On the worst of the checked calls, and for 16 bits with true rounding after every node.
  /// There is none where the checks could not have failed.
  std::optional<double> error{};
  Likeness likeness{};  ///< on the same calls
  Warnings warnings{};
  bool is_on_samples = false;  ///< whether those calls held the user's own
  /// Why it is not known to be a drop-in for the original, with the remedy. Empty if it is.
  std::string fault{};
  std::vector<std::string> notes{};

  /// The fault, as a reason not to save it.
  std::string objection() const;
};

/// Who checks a model on a back end that compiles ahead, which can take minutes.
enum class Compilers { left_to_caller, tried };

/// Where a converted model is to run.
struct Target {
  Case point;
  SessionConfig config;  ///< as SweepOptions::config_for gives it
  Compilers compilers = Compilers::left_to_caller;
  bool may_grow =
      false;  ///< whether it is saved with an open batch, and so must suit a large one too
  CacheSettings cache{};
};

/// Unless the user set a budget, dynamic int8 is checked at no larger a batch than this.
inline constexpr int64_t usual_checked_batch = 32;

/// Brings one model to other precisions, and checks the results. Calibration runs once.
class Converter {
 public:
  /// Runs nothing. `stager` and `options` must outlive it.
  Converter(Runtimes& runtimes, Stager& stager, Model source, Samples samples,
            const PrecisionOptions& options);
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;

  /// For the precision, back end, device and batch of `target`. Targets that come to the same file
  /// share it. Throws UnsupportedError, RunError and InputError.
  const Converted& convert(const Target& target);

 private:
  const ObservedModel& observed(Precision precision, bool expands_recurrent);
  Converted to_half(const Target& target);
  void keep_what_has_no_kernel(Recipe& recipe, const Case& target);
  Int8Scheme scheme_for(const Case& target) const;
  const Int8Costs& costs_for(const Target& target, const Int8Scheme& scheme);
  Converted to_int8(const ObservedModel& observed, const Int8Scheme& scheme,
                    const Int8Choice& choice, const Target& target);
  RangeMethod choose_method(BudgetFitter& fitter, const Int8Choice& choice,
                            const std::function<Rendition(const RangeMethod&)>& rendition_for);
  std::optional<Runner> runner_for(const Target& target, Recipe& recipe);
  /// Fits the recipe in each rendition, and in the last one on the target. The result has no model.
  Converted fit(Recipe& recipe, BudgetFitter& fitter, std::vector<Rendition> renditions,
                const Target& target);
  void describe(const Recipe& recipe, Model model, const NodeSet& converted,
                Converted& result) const;

  Runtimes& runtimes_;
  Model source_;
  Precision source_precision_{};
  Model wide_;  // the source, in float32 and without defaults
  Samples samples_;
  const PrecisionOptions& options_;
  ConversionChecker checker_;
  std::vector<std::string> unmatched_;  // of the names to keep
  std::map<std::string, ObservedModel> observed_models_;
  std::map<std::string, Int8Costs> measured_costs_;  // by back end
  KnownDeviations known_deviations_;
  std::map<std::string, Converted> done_;
};

}  // namespace infermeter
