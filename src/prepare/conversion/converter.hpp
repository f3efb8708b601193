#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/precision.hpp"
#include "graph/precision/int8.hpp"
#include "prepare/conversion/conversion_checker.hpp"
#include "result/precision_change.hpp"
#include "result/warning.hpp"

namespace infermeter {

/// As int8_scheme_for takes it.
std::string instruction_set_of(const Environment& machine);

struct Converted {
  Model model;
  PrecisionChange change;
  /// On the worst of the checked calls, and for 16 bits with true rounding after every node.
  std::optional<double> error;
  Warnings warnings;
};

/// Brings one model to other precisions, and checks the results. Calibration runs once.
class Converter {
 public:
  /// Runs nothing. `options` must outlive it.
  Converter(Runtimes& runtimes, Model source, Samples samples, const PrecisionOptions& options);
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;

  /// For the precision, back end, device and batch of `target`. Targets that come to the same file
  /// share it. Throws UnsupportedError, RunError and InputError.
  const Converted& convert(const Case& target);

 private:
  struct Recipe;
  const ObservedModel& observed(Precision precision, bool expands_recurrent);
  Converted to_half(const Case& target, bool asks_device);
  void keep_what_has_no_kernel(Recipe& recipe, const Case& target);
  Converted to_int8(const ObservedModel& observed, const Int8Scheme& scheme,
                    const Int8Choice& choice);
  RangeMethod choose_method(const ObservedModel& observed, const Int8Scheme& scheme,
                            const Int8Choice& choice);
  /// Moves nodes from `recipe.nodes` to `recipe.kept` until the budget holds.
  Deviation fit_budget(Recipe& recipe);
  Converted describe(const Recipe& recipe, Model model, const NodeSet& converted,
                     const Deviation& deviation) const;

  Runtimes& runtimes_;
  Model source_;
  Precision source_precision_{};
  Model wide_;  // the source, in float32
  Samples samples_;
  const PrecisionOptions& options_;
  ConversionChecker checker_;
  std::vector<std::string> unmatched_;  // of the names to keep
  std::map<std::string, ObservedModel> observed_models_;
  std::map<std::string, Converted> done_;
};

}  // namespace infermeter
