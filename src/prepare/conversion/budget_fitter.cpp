#include "prepare/conversion/budget_fitter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <utility>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/precision/unchecked_nodes.hpp"
#include "result/budget.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// With no budget given, fp16 must stay this far within its 1%, since other inputs do worse.
constexpr double usual_fp16_budget = 0.006;
constexpr size_t searched_calls = 12;
constexpr int most_rounds = 4;
constexpr int64_t trials_unasked = 120;
constexpr int64_t trials_asked = 1000;
// A trial takes time in proportion to the graph, so one past this size gets fewer of them.
constexpr int64_t usual_nodes = 400;
constexpr int64_t least_trials = 2;

std::string runtime_of(const Runner& runner) {
  return runner.target ? runner.target->backend : "ONNX Runtime";
}

}  // namespace

BudgetFitter::BudgetFitter(ConversionChecker& checker, const PrecisionOptions& options,
                           Recipe& recipe, KnownDeviations& known)
    : checker_(checker),
      options_(options),
      recipe_(recipe),
      known_(known),
      is_speed_only_(recipe.precision == Precision::int8 && options.lacks_calibration()),
      is_proven_(checker.why_unproven().empty()),
      limit_(INFINITY),
      unguessed_limit_(INFINITY),
      few_(checker.checks().some(searched_calls)) {
  // Dynamic int8 has no range to pass, and a model on inputs that it is not meant for magnifies its
  // loss.
  drops_unlikely_ = recipe.precision == Precision::int8 && options.int8_kind == "dynamic" &&
                    !options.max_error &&
                    checker.checks().telling_at_first() == checker.checks().telling();
  if (!is_proven_) return;
  checker.check_limits();
  if (options.max_error || (!options.max_drop && options.has_budget())) {
    limit_ = options.error_limit(recipe.precision, true);
  } else if (options.max_drop) {
    limit_ = std::numeric_limits<double>::max();
  } else if (!options.strict && !is_speed_only_) {
    limit_ = options.error_limit(recipe.precision, true);
    if (recipe.precision == Precision::fp16) unguessed_limit_ = usual_fp16_budget;
  }
}

void BudgetFitter::keep_unchecked_nodes() {
  if (std::isinf(limit_)) return;
  const Model& model = recipe_.observed.model;
  const Checks& checks = checker_.checks();
  const NodeSet shown = nodes_behind(model.graph, checks.telling());
  for (const std::string& id : NodeSet(recipe_.nodes)) {
    if (!shown.contains(id))
      recipe_.keep(id, "the outputs that it leads to showed nothing in the checks");
  }
  for (const Branch& branch : branches_with(model.graph, recipe_.nodes)) {
    const auto is_open = [&](const std::string& id) { return recipe_.nodes.contains(id); };
    const Rendition trapped{"trap " + branch.name,
                            [&](const NodeSet&) { return with_trap(model, branch); }};
    if (std::ranges::none_of(branch.nodes, is_open) ||
        !deviation(trapped, {}, few_).failure.empty())
      continue;
    for (const std::string& id : branch.nodes) recipe_.keep(id, "no check took its branch");
  }
}

Deviation BudgetFitter::deviation(const Rendition& rendition, const NodeSet& nodes,
                                  Checks::Calls calls) {
  const Checks& checks = checker_.checks();
  // Ranges that were taken on generated inputs are not meant to hold for others.
  const bool drops_guesses = is_speed_only_ || without_guesses_.contains(rendition.name);
  const bool has_one_size = rendition.runner.is_compiled;
  std::erase_if(calls, [&](size_t call) {
    const CallGroup& group = checks.group_of(call);
    return (drops_guesses && !group.guess.empty()) || (drops_unlikely_ && group.is_unlikely) ||
           (has_one_size && checks.shapes_of(call) != checks.shapes_of(0));
  });
  const std::string key =
      digest(Blob(fmt::format("{} {} {} {}", rendition.name, checker_.checked_batch(), calls,
                              fmt::join(nodes, std::string_view("\0", 1)))));
  if (!known_.contains(key))
    known_[key] = checker_.deviation(rendition.write(nodes), rendition.runner, calls);
  return known_.at(key);
}

Deviation BudgetFitter::on_all_calls(const Rendition& rendition) {
  // Nothing is promised of such a model, so a few calls do.
  if (is_speed_only_ && std::isinf(limit_)) return on_few_calls(rendition);
  return deviation(rendition, recipe_.nodes, checker_.checks().all());
}

std::vector<std::string> BudgetFitter::guesses() const {
  std::vector<std::string> names;
  for (const size_t call : few_) {
    const CallGroup& group = checker_.checks().group_of(call);
    if (!group.guess.empty() && !is_speed_only_ && !(drops_unlikely_ && group.is_unlikely))
      add_new(names, group.guess);
  }
  return names;
}

bool BudgetFitter::holds(const Deviation& deviation) const {
  return deviation.failure.empty() && deviation.worst <= limit_ &&
         deviation.worst_unguessed <= unguessed_limit_ &&
         !find_shortfall({deviation.likeness.cosine}, options_.likeness_limits);
}

bool BudgetFitter::focus_on(const Deviation& deviation) {
  constexpr size_t most_added = 4;
  const size_t before = few_.size();
  for (const auto& [error, call] : deviation.by_call | std::views::take(most_added))
    add_new(few_, call);
  std::ranges::sort(few_);
  return few_.size() > before;
}

// A failure or a large error may be no fault of the precision.
bool BudgetFitter::is_sound_unconverted(const Rendition& rendition) {
  constexpr double suspect_error = 0.05;
  if (on_few_calls(rendition).worst <= std::min(suspect_error, limit_)) return true;
  const Deviation plain = deviation(rendition, {}, few_);
  const double limit = std::max(default_error_limit, std::isinf(limit_) ? 0 : limit_);
  const bool is_off = is_proven_ && plain.worst_unguessed > limit && !options_.narrow_io;
  if (plain.failure.empty() && !is_off) {
    if (plain.worst > limit_) without_guesses_.insert(rendition.name);
    return true;
  }
  if (rendition.runner.target) {
    target_fault_ = fmt::format(
        "{} {}", runtime_of(rendition.runner),
        plain.failure.empty()
            ? fmt::format("is off by {:.2g} even with no node converted", plain.worst_unguessed)
            : "does not run it even with no node converted: " + plain.failure);
    return false;
  }
  throw RunError(plain.failure.empty()
                     ? "folding its constants and raising its opset changed the model's results; "
                       "export it with a later opset"
                     : "the model no longer runs once it is prepared for conversion: " +
                           plain.failure);
}

// A node may fail only beside another that is converted, and the search could blame either.
void BudgetFitter::keep_refused_operators(const Rendition& rendition) {
  const std::string runtime = runtime_of(rendition.runner);
  for (size_t before = 0; std::exchange(before, recipe_.nodes.size()) != recipe_.nodes.size();) {
    const std::string failure = on_few_calls(rendition).failure;
    if (failure.empty()) return;
    recipe_.warnings.add(warning::conversion_refused, runtime, failure);
    for_each_node(recipe_.observed.model.graph, [&](const Node& node) {
      if (contains(failure, "not supported with " + node.op + " "))
        recipe_.keep(id_of(node), runtime + " refuses it once converted");
    });
  }
}

// Calls of one group that lose about as much rank the nodes alike, so where calls are long, the
// worst stands for the others. Where they are very long, the worst of all stand for the rest.
Checks::Calls BudgetFitter::leading_calls(const Rendition& rendition) {
  constexpr double cheap_flops = 2e9;
  constexpr double most_flops = 3e10;
  constexpr double alike = 1.5;
  double flops = 0;
  for (const auto& each : recipe_.observed.flops) flops += each.second;
  const Deviation whole = on_few_calls(rendition);
  if (whole.by_call.empty() || flops * static_cast<double>(few_.size()) < cheap_flops) return few_;
  Checks::Calls calls;
  std::map<const CallGroup*, double> last_taken;
  for (const auto& [error, call] : whole.by_call) {
    const auto [last, is_new] = last_taken.try_emplace(&checker_.checks().group_of(call), error);
    if (!is_new && alike * error >= last->second) continue;
    last->second = error;
    calls.push_back(call);
    if (flops * static_cast<double>(calls.size() + 1) > most_flops) break;
  }
  std::ranges::sort(calls);
  return calls;
}

void BudgetFitter::search(const Rendition& rendition) {
  keep_refused_operators(rendition);
  const Checks::Calls leading = leading_calls(rendition);
  const auto as_set = [](const NodeList& list) { return NodeSet(list.begin(), list.end()); };
  // A few calls say little of a mean over all of them.
  Likeness means = options_.likeness_limits;
  means.cosine.reset();
  const auto keeps_means = [&](const NodeList& list) {
    return means.empty() ||
           !find_shortfall(deviation(rendition, as_set(list), checker_.checks().all()).likeness,
                           means);
  };
  const auto keeps_budget = [&](const NodeList& list) {
    // The whole recipe was already run on all of them.
    const bool is_whole = list.size() == recipe_.nodes.size();
    return (is_whole || holds(deviation(rendition, as_set(list), leading))) &&
           holds(deviation(rendition, as_set(list), few_)) && keeps_means(list) &&
           (!options_.max_drop ||
            checker_.accuracy_drop(rendition.write(as_set(list)), rendition.runner) <=
                *options_.max_drop + 1e-12);
  };
  const auto error = [&](const NodeList& list) {
    return deviation(rendition, as_set(list), leading).typical;
  };

  NodeList ordered;
  int64_t size = 0;
  for_each_node(recipe_.observed.model.graph, [&](const Node& node) {
    if (recipe_.nodes.contains(id_of(node))) ordered.push_back(id_of(node));
    ++size;
  });
  const bool is_asked = options_.has_budget();
  const int64_t trials =
      (is_asked ? trials_asked : trials_unasked) * usual_nodes / std::max(size, usual_nodes);
  const std::string failure = on_few_calls(rendition).failure;
  const std::string runtime = runtime_of(rendition.runner);
  const std::string reason =
      !failure.empty()
          ? runtime + " refuses it once converted"
          : fmt::format("it loses too much {}{}", is_asked ? "for the budget" : "precision",
                        rendition.runner.target ? " on " + runtime : "");
  const int64_t allowed =
      rendition.runner.is_compiled ? least_trials : std::max(trials, least_trials);
  for (const std::string& id :
       find_lossy_nodes(ordered, {error, keeps_budget}, static_cast<int>(allowed)))
    recipe_.keep(id, reason);
}

void BudgetFitter::fit(const Rendition& rendition) {
  for (int round = 1; !recipe_.nodes.empty() && is_sound_unconverted(rendition); ++round) {
    search(rendition);
    if (recipe_.nodes.empty()) return;
    const Deviation overall = on_all_calls(rendition);
    if (holds(overall) || few_ == checker_.checks().all()) return;
    if (!focus_on(overall) || round == most_rounds) few_ = checker_.checks().all();
  }
}

}  // namespace infermeter
