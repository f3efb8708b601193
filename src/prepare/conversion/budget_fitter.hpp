#pragma once

#include <functional>
#include <map>
#include <string>

#include "graph/precision/observed_model.hpp"
#include "prepare/conversion/conversion_checker.hpp"
#include "result/warning.hpp"

namespace infermeter {

/// A conversion in which the choice of nodes is still open.
struct Recipe {
  const ObservedModel& observed;
  Precision precision{};
  NodeSet nodes;
  Reasons kept;
  Warnings warnings{};

  void keep(const std::string& id, const std::string& reason) {
    if (nodes.erase(id) > 0) kept[id] = reason;
  }
};

/// One way to write a recipe's model and run it. The budget must hold in each.
struct Rendition {
  std::string name;  ///< the same only for one that gives the same outputs
  std::function<Model(const NodeSet&)> write;
  Runner runner{};
  bool is_only_written = false;  ///< whether the reference runtime has no kernels for it
};

/// What renditions gave, so that a second back end repeats none of the first one's search.
using KnownDeviations = std::map<std::string, Deviation>;

/// Keeps nodes of a recipe in fp32 until its error limit, or the user's budget, holds.
class BudgetFitter {
 public:
  /// All must outlive it.
  BudgetFitter(ConversionChecker& checker, const PrecisionOptions& options, Recipe& recipe,
               KnownDeviations& known);

  /// Keeps the nodes that the checks say nothing of.
  void keep_unchecked_nodes();
  /// Searches on a few calls, and adds to those whatever then fails among all. Throws RunError when
  /// the model is wrong on the reference runtime with no node converted.
  void fit(const Rendition& rendition);

  /// For the recipe's nodes as they are now.
  Deviation on_few_calls(const Rendition& rendition) {
    return deviation(rendition, recipe_.nodes, few_);
  }
  Deviation on_all_calls(const Rendition& rendition);
  bool holds(const Deviation& deviation) const;
  /// The other ranges and settings that it checks on, in words.
  std::vector<std::string> guesses() const;
  /// Takes its worst calls into the few. False when they are there already.
  bool focus_on(const Deviation& deviation);

  /// Why a back end is wrong, or fails, with no node converted. Empty unless `fit` found that.
  const std::string& target_fault() const { return target_fault_; }

 private:
  Deviation deviation(const Rendition& rendition, const NodeSet& nodes, Checks::Calls calls);
  bool is_sound_unconverted(const Rendition& rendition);
  void keep_refused_operators(const Rendition& rendition);
  Checks::Calls leading_calls(const Rendition& rendition);
  void search(const Rendition& rendition);

  ConversionChecker& checker_;
  const PrecisionOptions& options_;
  Recipe& recipe_;
  KnownDeviations& known_;
  bool is_speed_only_;
  bool is_proven_;
  bool drops_unlikely_ = false;
  double limit_;
  double unguessed_limit_;
  Checks::Calls few_;
  std::set<std::string> without_guesses_;  // renditions, by name
  std::string target_fault_;
};

}  // namespace infermeter
