#include "prepare/conversion/converter.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/core/operators.hpp"
#include "graph/precision/half.hpp"
#include "graph/precision/int8_weights.hpp"
#include "graph/precision/simplified_model.hpp"
#include "graph/transform/optional_inputs.hpp"
#include "inputs/generate.hpp"
#include "prepare/conversion/measured_costs.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// ONNX Runtime 1.32 crashes while loading some fp16 Transpose nodes that move the first axis of a
// MatMul's operand. The search would not find that, since neither node fails alone.
void keep_transposes_before_products(Recipe& recipe) {
  const Graph& graph = recipe.observed.model.graph;
  const GraphIndex graph_index(graph);
  const auto is_product = [](const Node* reader) { return reader->op == "MatMul"; };
  for_each_node(graph, [&](const Node& node) {
    const auto order = node.get<Shape>("perm", {});
    if (node.op == "Transpose" && order.size() >= 3 && order.front() != 0 &&
        std::ranges::any_of(graph_index.readers(id_of(node)), is_product))
      recipe.keep(id_of(node), "ONNX Runtime refuses it once converted");
  });
}

// A few huge weights set the steps for all. Generated inputs then hide the loss of the rest, as
// the huge ones make up the result, though real inputs may be tiny just there.
void keep_lopsided_weights(Recipe& recipe, double limit) {
  constexpr double least_notable_loss = 0.05;
  const GraphIndex graph_index(recipe.observed.model.graph);
  for_each_node(recipe.observed.model.graph, [&](const Node& node) {
    const Tensor* weights = graph_index.float_weight(node, 1);
    if (recipe.nodes.contains(id_of(node)) && weights != nullptr &&
        usual_rounding_error(*weights, weight_axes(node, weights->shape)) >
            std::max(limit, least_notable_loss))
      recipe.keep(id_of(node), "a few of its weights are so large that int8 would lose the rest");
  });
}

std::string describe_guesses(std::vector<std::string> guesses) {
  constexpr size_t most_named = 6;
  const size_t others = guesses.size() - std::min(guesses.size(), most_named);
  guesses.resize(guesses.size() - others);
  if (others > 0) guesses.push_back(fmt::format("and {} more", others));
  return fmt::format("also checked on {}; --inputs, --range or --value says what it really takes",
                     join(guesses, ", "));
}

}  // namespace

std::string instruction_set_of(const Environment& machine) {
  if (machine.architecture != "x86_64") return "arm";
  const auto has_vnni = [](const std::string& feature) { return contains(feature, "vnni"); };
  return std::ranges::any_of(machine.instruction_sets, has_vnni) ? "vnni" : "avx2";
}

std::string Converted::objection() const {
  return fmt::format("the {} model {} {}", change.to,
                     error ? "misses its error limit:" : "is unchecked, as", fault);
}

Converter::Converter(Runtimes& runtimes, Stager& stager, Model source, Samples samples,
                     const PrecisionOptions& options)
    : runtimes_(runtimes),
      source_(std::move(source)),
      source_precision_(precision_of(source_)),
      samples_(std::move(samples)),
      options_(options),
      checker_(runtimes, stager, source_, wide_, samples_, options) {}

const ObservedModel& Converter::observed(Precision precision, bool expands_recurrent) {
  Facts inputs = samples_.plan.facts();
  for (const auto& [name, declared] : optional_inputs(source_.graph))
    inputs.set(name, {declared.type, source_.graph.weights.at(name).shape});
  const bool expands_all = options_.strict || options_.int8_kind == "dynamic";
  const std::optional<int64_t> least_hidden =
      expands_recurrent ? std::optional(expands_all ? 1 : least_gainful_hidden) : std::nullopt;
  SimplifiedModel work = simplify_for(wide_, inputs, precision, least_hidden, options_.keep);
  unmatched_ = work.unmatched;
  const std::string key = fmt::format("{} {}", precision, work.model.graph.nodes.size());
  if (!observed_models_.contains(key)) {
    ValueSummaries values = precision == Precision::int8
                                ? checker_.calibrate(work.model)
                                : checker_.find_extremes(work.model, false);
    ObservedModel made = make_observed_model(std::move(work.model), inputs, std::move(values));
    if (precision != Precision::int8)
      made.values_on_guesses = checker_.find_extremes(made.model, true);
    made.pinned = std::move(work.pinned);
    made.transposes = std::move(work.transposes);
    observed_models_.emplace(key, std::move(made));
  }
  return observed_models_.at(key);
}

// Nothing where the reference runtime stands for the target, or where the caller checks it.
std::optional<Runner> Converter::runner_for(const Target& target, Recipe& recipe) {
  const Case& point = target.point;
  const bool compiles = runtimes_.capabilities(point.backend).compiles_for(point.device);
  if ((point.backend == reference_backend && !is_accelerator(point.device)) ||
      (compiles && target.compilers == Compilers::left_to_caller))
    return std::nullopt;
  SessionConfig config = target.config;
  config.threads = std::max<int64_t>(config.threads, 1);
  config.streams = 1;
  config.state.clear();
  try {
    runtimes_.check_device(config);
    config.runtime = runtimes_.runtime(point.backend);
  } catch (const CaseFailure& failure) {
    recipe.warnings.add(warning::target_unchecked, failure.what());
    return std::nullopt;
  }
  return Runner{.target = std::move(config), .is_compiled = compiles};
}

Converted Converter::fit(Recipe& recipe, BudgetFitter& fitter, std::vector<Rendition> renditions,
                         const Target& target) {
  if (const auto runner = recipe.nodes.empty() ? std::nullopt : runner_for(target, recipe)) {
    const Rendition& last = renditions.back();
    Rendition on_target{
        fmt::format("{} on {} {}", last.name, target.point.backend, target.point.device),
        last.write, *runner};
    // This processor may lack what the one that the file is for has.
    const bool lacks_bf16 =
        recipe.precision == Precision::bf16 && fitter.on_few_calls(on_target).lacks_kernels;
    if (lacks_bf16) {
      recipe.warnings.add(warning::target_unchecked, fitter.on_few_calls(on_target).failure);
    } else {
      renditions.push_back(std::move(on_target));
    }
  }
  std::erase_if(renditions, [](const Rendition& each) { return each.is_only_written; });
  // Keeping a node for one rendition changes what the others compute.
  for (size_t before = 0; std::exchange(before, recipe.nodes.size()) != recipe.nodes.size();) {
    for (const Rendition& rendition : renditions) fitter.fit(rendition);
    if (renditions.size() == 1) break;
  }

  Converted result{.warnings = recipe.warnings, .is_on_samples = has_samples(samples_.plan)};
  if (recipe.nodes.empty()) return result;
  if (const std::string why = checker_.why_unproven(); !why.empty()) {
    result.fault = why;
    return result;
  }
  result.error = 0;
  for (const Rendition& rendition : renditions) {
    const Deviation deviation = fitter.on_all_calls(rendition);
    result.error = std::max(*result.error, deviation.worst);
    result.likeness = worse_of(result.likeness, deviation.likeness);
  }
  const double limit = options_.error_limit(recipe.precision, true);
  const bool is_promised = recipe.precision != Precision::int8 || !options_.lacks_calibration();
  if (!fitter.target_fault().empty()) {
    result.fault = fitter.target_fault();
  } else if (const auto shortfall = find_shortfall(result.likeness, options_.likeness_limits)) {
    result.fault = *shortfall;
  } else if (is_promised && !options_.max_drop && !(*result.error <= limit)) {
    result.fault =
        fmt::format("its error is up to {:.2g}, and the limit is {:g}; {}raise --max-error",
                    *result.error, limit, options_.strict ? "drop --strict-precision or " : "");
  }
  if (auto guesses = fitter.guesses(); !guesses.empty())
    result.notes.push_back(describe_guesses(std::move(guesses)));
  return result;
}

void Converter::describe(const Recipe& recipe, Model model, const NodeSet& converted,
                         Converted& result) const {
  keep_optional_inputs(source_.graph, model.graph);
  result.model = converted.empty() ? Model(source_) : std::move(model);
  result.change = {.from = source_precision_,
                   .to = recipe.precision,
                   .converted_nodes = std::ssize(converted),
                   .flops_share = recipe.observed.flops_share(converted)};
  for_each_node(recipe.observed.model.graph, [&](const Node& node) {
    const auto reason = recipe.kept.find(id_of(node));
    if (reason == recipe.kept.end()) return;
    result.change.kept.push_back(
        {node.name.empty() ? id_of(node) : node.name, node.op, reason->second});
  });
  if (const auto folded = std::ssize(source_.graph.overridable_weights) -
                          std::ssize(result.model.graph.overridable_weights);
      folded > 0) {
    result.notes.push_back(
        fmt::format("the file lists all its weights as inputs; {} of its layers {} now constant",
                    plural(folded, "weight"), folded == 1 ? "is" : "are"));
  }
  if (!unmatched_.empty()) result.warnings.add(warning::no_node_to_keep, quote_list(unmatched_));
  if (options_.max_drop && options_.calibration.data.empty())
    result.warnings.add(warning::dropped_on_scored);
}

// Which operators have bf16 kernels changes with each release, so the runtime is asked.
void Converter::keep_what_has_no_kernel(Recipe& recipe, const Case& target) {
  for (size_t before = 0; std::exchange(before, recipe.nodes.size()) != recipe.nodes.size();) {
    const std::string refusal = checker_.refusal(
        write_half(recipe.observed, ElementType::bfloat16, recipe.nodes, HalfForm::plain), target);
    for_each_node(recipe.observed.model.graph, [&](const Node& node) {
      if (contains(refusal, "kernels for " + quote(node.op)))
        recipe.keep(id_of(node), "its operator has no bf16 kernel on " + target.device);
    });
  }
}

Converted Converter::to_half(const Target& target) {
  const Precision precision = target.point.precision;
  const ElementType type = element_type_of(precision);
  const ObservedModel& known = observed(precision, false);
  auto [nodes, kept] = choose_half(known, type);
  Recipe recipe{known, precision, std::move(nodes), std::move(kept)};
  const bool asks_device = precision == Precision::bf16 && is_accelerator(target.point.device) &&
                           runtimes_.capabilities(target.point.backend).names_missing_kernels;
  if (asks_device) keep_what_has_no_kernel(recipe, target.point);
  BudgetFitter fitter(checker_, options_, recipe, known_deviations_);
  fitter.keep_unchecked_nodes();

  const auto in_form = [&known, type](HalfForm form) {
    return
        [&known, type, form](const NodeSet& some) { return write_half(known, type, some, form); };
  };
  const Rendition simulated{fmt::format("simulated {}", precision), in_form(HalfForm::simulated)};
  // The simulation does not round the inputs and the outputs.
  Rendition real{std::string(name_of(precision)),
                 in_form(options_.narrow_io ? HalfForm::narrow_io : HalfForm::plain),
                 {.optimised = true}};
  fitter.fit(simulated);
  // The runtime checks a graph's types before it looks for kernels.
  const Deviation first = fitter.on_few_calls(real);
  real.is_only_written = first.lacks_kernels && precision == Precision::bf16;
  if (!first.failure.empty() && !real.is_only_written) keep_transposes_before_products(recipe);
  if (options_.narrow_io && first.failure.empty() && !std::isfinite(first.worst_unguessed)) {
    throw UnsupportedError(
        fmt::format("an input or an output does not fit in {}; drop --convert-io", precision));
  }
  if (real.is_only_written && target.point.backend == reference_backend && !asks_device)
    recipe.warnings.add(warning::bf16_simulated);

  Converted result = fit(recipe, fitter, {simulated, real}, target);
  describe(recipe, real.write(recipe.nodes), recipe.nodes, result);
  result.change.scheme =
      fmt::format("{} weights and activations, {} inputs and outputs", name_of(type),
                  options_.narrow_io ? name_of(type) : "unchanged");
  return result;
}

RangeMethod Converter::choose_method(
    BudgetFitter& fitter, const Int8Choice& choice,
    const std::function<Rendition(const RangeMethod&)>& rendition_for) {
  if (options_.method.name != "auto") return options_.method;
  if (samples_.data == nullptr || choice.calibrated.empty()) return {};
  const auto methods = map_list(split(calibration_methods, ","), [&](const std::string& name) {
    return RangeMethod{name, options_.method.percentile};
  });
  const auto best = [&] {
    return std::ranges::min(methods, {}, [&](const RangeMethod& method) {
      const Deviation found = fitter.on_few_calls(rendition_for(method));
      return std::pair(!fitter.holds(found), found.typical);
    });
  };
  // A method that cuts off outliers does best on most samples, and may ruin the few that have them.
  const Deviation overall = fitter.on_all_calls(rendition_for(best()));
  if (!fitter.holds(overall)) fitter.focus_on(overall);
  return best();
}

Converted Converter::to_int8(const ObservedModel& observed, const Int8Scheme& scheme,
                             const Int8Choice& choice, const Target& target) {
  Recipe recipe{observed, Precision::int8, choice.nodes(), choice.kept};
  Converted result;
  RangeMethod method;
  if (!recipe.nodes.empty()) {
    // This processor may saturate where the one that the file is for does not.
    const bool runs_truly =
        scheme.is_integer_only &&
        (scheme.avoids_saturation || instruction_set_of(runtimes_.host().machine()) != "avx2");
    const auto rendition_for = [&](const RangeMethod& each) {
      return Rendition{fmt::format("{} {} {} {}", each.name, scheme.is_symmetric,
                                   scheme.is_integer_only, choice.dynamic),
                       [&, each](const NodeSet& some) {
                         return write_int8(observed, scheme, choice.only(some), each).model;
                       },
                       {.optimised = runs_truly}};
    };
    BudgetFitter fitter(checker_, options_, recipe, known_deviations_);
    fitter.keep_unchecked_nodes();
    if (!has_samples(samples_.plan) && !options_.lacks_calibration() && !options_.strict)
      keep_lopsided_weights(recipe, options_.error_limit(Precision::int8, true));
    method = choose_method(fitter, choice.only(recipe.nodes), rendition_for);
    result = fit(recipe, fitter, {rendition_for(method)}, target);
  }

  const Int8Choice last = choice.only(recipe.nodes);
  auto [model, converted] = write_int8(observed, scheme, last, method);
  describe(recipe, std::move(model), converted, result);
  PrecisionChange& change = result.change;
  if (!converted.empty())
    change.scheme = scheme.describe(!last.calibrated.empty(), !last.dynamic.empty());
  if (!last.calibrated.empty()) change.calibration = method.name;
  change.calibration_samples = samples_.data != nullptr ? checker_.calibration_samples() : 0;
  change.speed_only = options_.lacks_calibration();
  return result;
}

Int8Scheme Converter::scheme_for(const Case& target) const {
  const bool is_narrowed = !options_.instruction_set.empty();
  Int8Scheme scheme = int8_scheme_for(
      runtimes_.capabilities(target.backend).int8, target.device,
      is_narrowed ? options_.instruction_set : instruction_set_of(runtimes_.host().machine()));
  // The file may be taken to any processor, though it is this one's speed that decides what pays.
  if (!is_narrowed) scheme.avoids_saturation = scheme.chains;
  if (options_.int8_kind == "dynamic" && !scheme.allows_dynamic) {
    throw UnsupportedError(
        "only ONNX Runtime's CPU provider has kernels for dynamic int8; pass --int8 static");
  }
  return scheme;
}

// There are none for a GPU, or for a kind of processor or a runtime that is not here.
const Int8Costs& Converter::costs_for(const Target& target, const Int8Scheme& scheme) {
  const std::string& backend = target.point.backend;
  const std::string& kind = options_.instruction_set;
  if (!options_.costs.empty() || !scheme.chains || !runtimes_.availability(backend).probe ||
      (!kind.empty() && kind != instruction_set_of(runtimes_.host().machine())))
    return options_.costs;
  if (!measured_costs_.contains(backend)) {
    measured_costs_[backend] =
        measured_int8_costs(runtimes_, backend, scheme, ArtifactCache(target.cache));
  }
  return measured_costs_.at(backend);
}

const Converted& Converter::convert(const Target& target) {
  const Case& point = target.point;
  const Precision precision = point.precision;
  check_convertible(source_precision_, precision);
  if (wide_.graph.outputs.empty()) {
    wide_ = without_defaults(source_);
    if (source_precision_ != Precision::fp32) wide_ = widen_to_float32(std::move(wide_));
  }
  const auto once = [&](const std::string& variant, const auto& make) -> const Converted& {
    const std::string key =
        fmt::format("{} {} {} {}", precision, point.backend, point.device, variant);
    if (!done_.contains(key)) done_.emplace(key, make());
    return done_.at(key);
  };
  if (precision == Precision::fp32) {
    return once("", [&] {
      Converted widened{wide_,
                        {source_precision_, precision, "float32 arithmetic on the rounded weights",
                         std::ssize(wide_.graph.nodes), 1}};
      keep_optional_inputs(source_.graph, widened.model.graph);
      return widened;
    });
  }
  checker_.check_at(samples_.plan.batch);
  if (precision != Precision::int8) return once("", [&] { return to_half(target); });

  const Int8Scheme scheme = scheme_for(point);
  const ObservedModel& known =
      observed(precision, scheme.allows_dynamic && options_.int8_kind != "static");
  Int8Choice choice = choose_int8(known, scheme, options_.int8_kind, options_.strict);
  if (!options_.strict && !choice.nodes().empty()) {
    const double factor =
        static_cast<double>(point.batch) / static_cast<double>(samples_.plan.batch);
    choice = keep_gainful(known, scheme, costs_for(target, scheme), std::move(choice), factor);
  }
  // The samples of a call share one dynamic scale, so the error of unlike ones grows with the
  // batch.
  const int64_t batch = std::max(point.batch, target.may_grow ? usual_checked_batch : 1);
  if (!choice.dynamic.empty() && options_.has_budget()) {
    checker_.check_at(batch);
  } else if (!choice.dynamic.empty() && has_samples(samples_.plan) &&
             !options_.lacks_calibration()) {
    checker_.check_at(std::min(batch, std::max(usual_checked_batch, samples_.plan.batch)));
  }
  return once(fmt::format("{} {} {}", choice.calibrated, choice.dynamic, checker_.checked_batch()),
              [&] { return to_int8(known, scheme, choice, target); });
}

}  // namespace infermeter
