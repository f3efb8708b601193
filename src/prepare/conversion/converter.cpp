#include "prepare/conversion/converter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/core/operators.hpp"
#include "graph/precision/half.hpp"
#include "graph/precision/simplified_model.hpp"
#include "result/budget.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// With no budget given, fp16 must stay this far within its 1%, since other inputs do worse.
constexpr double usual_fp16_budget = 0.006;
constexpr double suspect_error = 0.05;
constexpr int most_trials_unasked = 120;
constexpr int most_trials = 1000;

bool draws_random_numbers(const Model& model) {
  bool found = false;
  for_each_node(model.graph, [&](const Node& node) { found = found || is_random(node); });
  return found;
}

// ONNX Runtime 1.32 crashes while loading some fp16 Transpose nodes that move the first axis of a
// MatMul's operand. The search would not find that, since neither node fails alone.
void keep_transposes_before_products(const ObservedModel& observed, NodeSet& nodes, Reasons& kept) {
  const GraphIndex graph_index(observed.model.graph);
  const auto is_product = [](const Node* reader) { return reader->op == "MatMul"; };
  for_each_node(observed.model.graph, [&](const Node& node) {
    const auto order = node.get<Shape>("perm", {});
    if (node.op != "Transpose" || order.size() < 3 || order.front() == 0 ||
        std::ranges::none_of(graph_index.readers(id_of(node)), is_product))
      return;
    if (nodes.erase(id_of(node)) > 0) kept[id_of(node)] = "ONNX Runtime refuses it once converted";
  });
}

}  // namespace

std::string instruction_set_of(const Environment& machine) {
  if (machine.architecture != "x86_64") return "arm";
  const auto has_vnni = [](const std::string& feature) { return contains(feature, "vnni"); };
  return std::ranges::any_of(machine.instruction_sets, has_vnni) ? "vnni" : "avx2";
}

// A conversion in which the choice of nodes is still open.
struct Converter::Recipe {
  const ObservedModel& observed;
  Precision precision{};
  NodeSet nodes;
  Reasons kept;
  std::function<Model(const NodeSet&)> write;
  bool optimised = false;  // how the runtime must run what `write` gives
  Warnings warnings{};
};

Converter::Converter(Runtimes& runtimes, Model source, Samples samples,
                     const PrecisionOptions& options)
    : runtimes_(runtimes),
      source_(std::move(source)),
      source_precision_(precision_of(source_)),
      samples_(std::move(samples)),
      options_(options),
      checker_(runtimes, wide_, samples_, options) {}

const ObservedModel& Converter::observed(Precision precision, bool expands_recurrent) {
  const Facts inputs = samples_.plan.facts();
  const bool expands_all = options_.strict || options_.int8_kind == "dynamic";
  const std::optional<int64_t> least_hidden =
      expands_recurrent ? std::optional(expands_all ? 1 : least_gainful_hidden) : std::nullopt;
  SimplifiedModel work = simplify_for(wide_, inputs, precision, least_hidden, options_.keep);
  unmatched_ = work.unmatched;
  const std::string key = fmt::format("{} {}", precision, work.model.graph.nodes.size());
  if (!observed_models_.contains(key)) {
    ValueSummaries values = checker_.observe(work.model, precision == Precision::int8);
    ObservedModel made = make_observed_model(std::move(work.model), inputs, std::move(values));
    made.pinned = std::move(work.pinned);
    observed_models_.emplace(key, std::move(made));
  }
  return observed_models_.at(key);
}

Deviation Converter::fit_budget(Recipe& recipe) {
  const bool is_asked = options_.max_error || options_.max_drop;
  const bool is_usual = !is_asked && recipe.precision == Precision::fp16 && !options_.strict;
  const bool can_compare = !draws_random_numbers(source_);
  std::map<NodeSet, Deviation> seen;
  const auto deviation = [&](const NodeSet& nodes) {
    if (!seen.contains(nodes))
      seen[nodes] = checker_.deviation(recipe.write(nodes), recipe.optimised);
    return seen.at(nodes);
  };
  const auto holds = [&](const NodeList& list) {
    const NodeSet nodes(list.begin(), list.end());
    const Deviation found = deviation(nodes);
    if (!found.failure.empty()) return false;
    if (can_compare && is_usual) return found.worst_smooth <= usual_fp16_budget;
    if (can_compare && options_.max_error && found.worst > *options_.max_error) return false;
    return !options_.max_drop || checker_.accuracy_drop(recipe.write(nodes), recipe.optimised) <=
                                     *options_.max_drop + 1e-12;
  };
  const auto error = [&](const NodeList& list) {
    return deviation({list.begin(), list.end()}).typical;
  };

  NodeList ordered;
  for_each_node(recipe.observed.model.graph, [&](const Node& node) {
    if (recipe.nodes.contains(id_of(node))) ordered.push_back(id_of(node));
  });
  const std::string failure = deviation(recipe.nodes).failure;
  // A large error may be no fault of the precision.
  if (!failure.empty() || (can_compare && deviation(recipe.nodes).worst_smooth > suspect_error)) {
    const Deviation unconverted = deviation({});
    if (!unconverted.failure.empty())
      throw RunError("the model no longer runs once it is prepared for conversion: " +
                     unconverted.failure);
    if (can_compare && unconverted.worst_smooth > default_error_limit && !options_.narrow_io) {
      throw RunError(
          "folding its constants and raising its opset changed the model's results; export it with "
          "a later opset");
    }
  }
  if (!failure.empty()) recipe.warnings.add(warning::conversion_refused, failure);
  for (const std::string& id :
       find_lossy_nodes(ordered, {error, holds}, is_asked ? most_trials : most_trials_unasked)) {
    const bool fails = !failure.empty() && !deviation(recipe.nodes).failure.empty();
    recipe.kept[id] =
        fails ? "ONNX Runtime refuses it once converted"
              : (is_asked ? "it loses too much for the budget" : "it loses too much precision");
    recipe.nodes.erase(id);
  }
  return deviation(recipe.nodes);
}

Converted Converter::describe(const Recipe& recipe, Model model, const NodeSet& converted,
                              const Deviation& deviation) const {
  Converted result{.model = converted.empty() ? Model(source_) : std::move(model),
                   .change = {.from = source_precision_,
                              .to = recipe.precision,
                              .converted_nodes = std::ssize(converted),
                              .flops_share = recipe.observed.flops_share(converted)},
                   .warnings = recipe.warnings};
  for_each_node(recipe.observed.model.graph, [&](const Node& node) {
    const auto reason = recipe.kept.find(id_of(node));
    if (reason == recipe.kept.end()) return;
    result.change.kept.push_back(
        {node.name.empty() ? id_of(node) : node.name, node.op, reason->second});
  });
  if (!draws_random_numbers(source_)) result.error = converted.empty() ? 0 : deviation.worst;
  if (!unmatched_.empty()) result.warnings.add(warning::no_node_to_keep, quote_list(unmatched_));
  if (options_.max_drop && options_.calibration.data.empty())
    result.warnings.add(warning::dropped_on_scored);
  return result;
}

// Which operators have bf16 kernels changes with each release, so the runtime is asked.
void Converter::keep_what_has_no_kernel(Recipe& recipe, const Case& target) {
  for (size_t before = 0; std::exchange(before, recipe.nodes.size()) != recipe.nodes.size();) {
    const std::string refusal = checker_.refusal(
        write_half(recipe.observed, ElementType::bfloat16, recipe.nodes, HalfForm::plain), target);
    for_each_node(recipe.observed.model.graph, [&](const Node& node) {
      if (contains(refusal, "kernels for " + quote(node.op)) && recipe.nodes.erase(id_of(node)) > 0)
        recipe.kept[id_of(node)] = "its operator has no bf16 kernel on " + target.device;
    });
  }
}

Converted Converter::to_half(const Case& target, bool asks_device) {
  const Precision precision = target.precision;
  const ElementType type = element_type_of(precision);
  const ObservedModel& known = observed(precision, false);
  auto [nodes, kept] = choose_half(known, type);
  Recipe recipe{known, precision, std::move(nodes), std::move(kept), [&](const NodeSet& some) {
                  return write_half(known, type, some, HalfForm::simulated);
                }};
  if (asks_device) keep_what_has_no_kernel(recipe, target);
  Deviation deviation = fit_budget(recipe);

  recipe.write = [&](const NodeSet& some) {
    return write_half(known, type, some,
                      options_.narrow_io ? HalfForm::narrow_io : HalfForm::plain);
  };
  recipe.optimised = true;
  Model model = recipe.write(recipe.nodes);
  // The runtime checks a graph's types before it looks for kernels.
  Deviation real = checker_.deviation(model, true);
  const bool only_loads = real.lacks_kernels && type == ElementType::bfloat16;
  if (!real.failure.empty() && !only_loads) {
    keep_transposes_before_products(known, recipe.nodes, recipe.kept);
    real = fit_budget(recipe);
    model = recipe.write(recipe.nodes);
  }
  // The simulation does not round the inputs and the outputs.
  if (!only_loads) deviation.worst = std::max(deviation.worst, real.worst);
  if (options_.narrow_io && !only_loads && !std::isfinite(real.worst_smooth)) {
    throw UnsupportedError(
        fmt::format("an input or an output does not fit in {}; drop --convert-io", precision));
  }
  Converted result = describe(recipe, std::move(model), recipe.nodes, deviation);
  const auto is_unseen = [&](const std::string& id) { return !known.values.contains(id); };
  if (type == ElementType::float16 && std::ranges::any_of(recipe.nodes, is_unseen))
    result.warnings.add(warning::subgraphs_unseen);
  result.change.scheme =
      fmt::format("{} weights and activations, {} inputs and outputs", name_of(type),
                  options_.narrow_io ? name_of(type) : "unchanged");
  if (only_loads && !asks_device) result.warnings.add(warning::bf16_simulated);
  return result;
}

RangeMethod Converter::choose_method(const ObservedModel& observed, const Int8Scheme& scheme,
                                     const Int8Choice& choice) {
  if (options_.method.name != "auto") return options_.method;
  RangeMethod best;
  if (samples_.data == nullptr || choice.calibrated.empty()) return best;
  double least = INFINITY;
  for (const std::string& name : split(calibration_methods, ",")) {
    const RangeMethod method{name, options_.method.percentile};
    const double error =
        checker_
            .deviation(write_int8(observed, scheme, choice, method).model, scheme.is_integer_only)
            .typical;
    if (error < least) best = method;
    least = std::min(least, error);
  }
  return best;
}

Converted Converter::to_int8(const ObservedModel& observed, const Int8Scheme& scheme,
                             const Int8Choice& choice) {
  const RangeMethod method = choose_method(observed, scheme, choice);
  // This processor may saturate where the one that the file is for does not.
  const bool runs_truly =
      scheme.is_integer_only &&
      (scheme.avoids_saturation || instruction_set_of(runtimes_.host().machine()) != "avx2");
  Recipe recipe{observed,
                Precision::int8,
                choice.nodes(),
                choice.kept,
                [&](const NodeSet& some) {
                  return write_int8(observed, scheme, choice.only(some), method).model;
                },
                runs_truly};
  const Deviation deviation = recipe.nodes.empty() ? Deviation{} : fit_budget(recipe);
  const Int8Choice last = choice.only(recipe.nodes);
  auto [model, converted] = write_int8(observed, scheme, last, method);
  Converted result = describe(recipe, std::move(model), converted, deviation);
  PrecisionChange& change = result.change;
  if (!converted.empty())
    change.scheme = scheme.describe(!last.calibrated.empty(), !last.dynamic.empty());
  if (!last.calibrated.empty()) change.calibration = method.name;
  change.calibration_samples = samples_.data != nullptr ? checker_.calibration_samples() : 0;
  change.speed_only = options_.lacks_calibration();
  return result;
}

const Converted& Converter::convert(const Case& target) {
  const Precision precision = target.precision;
  const Capabilities& backend = runtimes_.capabilities(target.backend);
  check_convertible(source_precision_, precision);
  if (wide_.graph.outputs.empty())
    wide_ = source_precision_ == Precision::fp32 ? source_ : widen_to_float32(source_);
  checker_.check_at(samples_.plan.batch);
  const auto once = [&](const std::string& key, const auto& make) -> const Converted& {
    if (!done_.contains(key)) done_.emplace(key, make());
    return done_.at(key);
  };
  if (precision == Precision::fp32) {
    return once("fp32", [&] {
      return Converted{wide_,
                       {source_precision_, precision, "float32 arithmetic on the rounded weights",
                        std::ssize(wide_.graph.nodes), 1}};
    });
  }
  if (precision != Precision::int8) {
    const bool asks_device = precision == Precision::bf16 && backend.names_missing_kernels &&
                             is_accelerator(target.device);
    return once(fmt::format("{}{}", precision, asks_device ? target.device : ""),
                [&] { return to_half(target, asks_device); });
  }

  const Int8Scheme scheme = int8_scheme_for(backend.int8, target.device,
                                            options_.instruction_set.empty()
                                                ? instruction_set_of(runtimes_.host().machine())
                                                : options_.instruction_set);
  if (options_.int8_kind == "dynamic" && !scheme.allows_dynamic) {
    throw UnsupportedError(
        "only ONNX Runtime's CPU provider has kernels for dynamic int8; pass --int8 static");
  }
  const ObservedModel& known =
      observed(precision, scheme.allows_dynamic && options_.int8_kind != "static");
  Int8Choice choice = choose_int8(known, scheme, options_.int8_kind, options_.strict);
  if (!options_.strict) {
    const double factor =
        static_cast<double>(target.batch) / static_cast<double>(samples_.plan.batch);
    choice = keep_gainful(known, scheme, std::move(choice), factor);
  }
  // The samples of a call share one dynamic scale, so the error grows with the batch.
  const bool has_budget = options_.max_error || options_.max_drop;
  if (has_budget && !choice.dynamic.empty()) checker_.check_at(target.batch);
  const std::string key = fmt::format("{} {} {} {} {}", scheme.is_symmetric, scheme.is_integer_only,
                                      choice.calibrated, choice.dynamic, checker_.checked_batch());
  return once(key, [&] { return to_int8(known, scheme, choice); });
}

}  // namespace infermeter
