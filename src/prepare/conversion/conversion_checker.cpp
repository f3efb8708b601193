#include "prepare/conversion/conversion_checker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>

#include "base/lists.hpp"
#include "base/progress.hpp"
#include "graph/core/editing.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/core/operators.hpp"
#include "graph/precision/observed_model.hpp"
#include "graph/precision/unchecked_nodes.hpp"
#include "graph/transform/optional_inputs.hpp"
#include "inputs/generate.hpp"
#include "prepare/scoring/output_tally.hpp"

namespace infermeter {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr int64_t generated_samples = 6;
constexpr int64_t identifying_samples = 12;
constexpr int64_t default_calibration_samples = 1000;
// Each is one step of a sequence, and state takes many to build up.
constexpr int64_t more_with_state = 20;
constexpr size_t most_listed_calls = 64;

// A model whose inputs were narrowed takes the same values, rounded.
void take_original_types(Graph& graph, const Graph& original) {
  NameSource names(graph);
  for (size_t index = 0; index < graph.inputs.size(); ++index) {
    ValueInfo& input = graph.inputs[index];
    if (input.type == original.inputs.at(index).type) continue;
    const std::string narrow = names.fresh(input.name);
    for (Node& node : graph.nodes) rename_values(node, {{input.name, narrow}});
    Appender{graph, names}.cast(input.name, input.type, narrow);
    std::rotate(graph.nodes.begin(), graph.nodes.end() - 1, graph.nodes.end());
    input.type = original.inputs[index].type;
  }
}

int64_t few_samples(const Samples& samples) {
  return std::max(samples.data != nullptr ? identifying_samples : generated_samples,
                  2 * samples.plan.batch) *
         (samples.state.empty() ? 1 : more_with_state);
}

// The runtime works out the type of an output that declares none.
Model showing_values(Model model, const Renaming& but = {}) {
  NameTable<> outputs;
  for (const ValueInfo& output : model.graph.outputs) outputs.insert(output.name);
  for (const std::string& name : observable_values(model)) {
    if (!outputs.contains(name) && !but.contains(name)) model.graph.outputs.push_back({name});
  }
  return model;
}

}  // namespace

struct ConversionChecker::Loadable {
  StagedModel file;
  ScratchFile artifact;
  SessionConfig config;
};

ConversionChecker::ConversionChecker(Runtimes& runtimes, Stager& stager, const Model& source,
                                     const Model& original, Samples samples,
                                     const PrecisionOptions& options)
    : runtimes_(runtimes),
      stager_(stager),
      source_(source),
      original_(original),
      samples_(std::move(samples)),
      options_(options) {
  check_output_names(source_, options_.output_names);
}

Model ConversionChecker::runnable(Model model) const {
  keep_optional_inputs(source_.graph, model.graph);
  take_original_types(model.graph, source_.graph);
  return has_node(model.graph, is_random) ? without_noise(model).value_or(model) : std::move(model);
}

ConversionChecker::Loadable ConversionChecker::stage(const Model& model, const Runner& runner) {
  StagedModel file = stager_.stage(runnable(model));
  SessionConfig config = runtimes_.reference_config(file.path(), model, runner.optimised);
  if (!runner.target) return {std::move(file), {}, std::move(config)};

  SessionConfig target = *runner.target;
  target.model_path = config.model_path;
  target.outputs = config.outputs;
  if (config.precision == Precision::fp32) target.precision = config.precision;
  target.input_shapes = checks().shapes_of(0);
  ScratchFile artifact;
  if (const Capabilities& backend = runtimes_.capabilities(target.backend);
      backend.compiles_ahead) {
    artifact = ScratchFile(runtimes_.scratch().new_path(backend.artifact_extension));
    runtimes_.compile(target, {artifact.path()});
    target.artifact_path = artifact.path();
  }
  return {std::move(file), std::move(artifact), std::move(target)};
}

Feed ConversionChecker::feed_for(int64_t samples) const {
  const Samples& own = samples_;
  return own.data != nullptr ? DataCalls(*own.data, own.plan, own.state, samples, own.seed).feed()
                             : feed_of(own.plan, own.state,
                                       (samples + own.plan.batch - 1) / own.plan.batch, own.seed);
}

void ConversionChecker::check_at(int64_t batch) {
  if (batch == checked_batch()) return;
  samples_.plan = at_batch(samples_.plan, batch);
  checks_.reset();
  classifier_.reset();
}

int64_t ConversionChecker::calibration_samples() const {
  if (samples_.data == nullptr) return few_samples(samples_);
  const int64_t usual =
      default_calibration_samples * (samples_.state.empty() ? 1 : more_with_state);
  return std::min(options_.calibration_samples.value_or(usual), samples_.data->size());
}

void ConversionChecker::add_own_calls(Checks& checks) const {
  const Samples& own = samples_;
  const bool has_files = std::ranges::any_of(own.plan.inputs, [](const InputPlan& input) {
    return input.fill.kind == Fill::Kind::samples && !input.fill.is_excerpt;
  });
  if (own.data != nullptr) {
    const int64_t samples = std::max(calibration_samples(), default_calibration_samples);
    checks.add({.feed = feed_for(samples),
                .is_given = true,
                .batch = own.plan.batch,
                .samples = std::min(samples, own.data->size())});
  }
  if (own.data == nullptr || has_files) {
    CallGroup calls = given_calls(own.plan, own.state, own.seed);
    // More calls on the same samples would show nothing new, unless state builds up over them.
    if (!has_files || !own.state.empty())
      calls.feed.calls = std::max(calls.feed.calls, few_samples(own) / own.plan.batch);
    checks.add(std::move(calls));
  }
  for (const FeedPlan& plan : own.other_sizes) checks.add(given_calls(plan, own.state, own.seed));
}

const Checks& ConversionChecker::checks() {
  if (checks_) return *checks_;
  ProgressReport progress;
  progress.say("running the original");
  if (!original_file_) original_file_ = stager_.stage(runnable(original_));
  Checks checks([this] {
    return open_reference(runtimes_, runtimes_.reference_config(original_file_->path(), original_));
  });
  add_own_calls(checks);
  for (const Variant& variant : usual_variants(source_, samples_.plan))
    checks.add(guessed_calls(variant, samples_.state, samples_.seed));
  for (const Variant& variant : further_variants(source_, samples_.plan)) {
    if (!leaves_idle(checks.expected(0), checks.telling())) break;
    checks.add_if_telling(guessed_calls(variant, samples_.state, samples_.seed));
  }
  checks.close();
  return checks_.emplace(std::move(checks));
}

std::string ConversionChecker::why_unproven() {
  if (has_node(original_.graph, is_random) && !without_noise(original_))
    return "it draws random numbers, so no two runs can be compared";
  return why_nothing_shows(checks(), options_.output_names);
}

void ConversionChecker::check_limits() {
  if (options_.likeness_limits.empty()) return;
  const Checks& all = checks();
  OutputTally tally(source_, samples_.state, options_.output_names, options_.likeness_limits);
  for (const size_t call : all.all()) tally.add(all, call, all.expected(call));
  all.close();
  if (const auto why =
          find_unchecked_limit(tally.result().error.likeness, options_.likeness_limits))
    throw InputError(*why + "; see --calibration-data and --output-names");
}

ValueSummaries ConversionChecker::calibrate(const Model& model) {
  // What such a node cuts off need not be in range. That halves the values, and lets the two fuse.
  const GraphIndex graph_index(model.graph);
  Renaming stand_ins;
  for (const Node& node : model.graph.nodes) {
    const bool cuts = is_standard(node, "Relu") || is_standard(node, "Clip");
    if (cuts && graph_index.only_reader(node.inputs.at(0)) == &node &&
        graph_index.maker(node.inputs[0]) != nullptr) {
      stand_ins[node.inputs[0]] = id_of(node);
    }
  }
  std::erase_if(stand_ins, [&](const auto& entry) { return stand_ins.contains(entry.second); });

  // Ranges must hold the real noise.
  Model open = showing_values(model, stand_ins);
  keep_optional_inputs(source_.graph, open.graph);
  const StagedModel file = stager_.stage(open);
  const std::string& method = options_.method.name;
  const bool needs_counts = options_.int8_kind != "dynamic" && method != "minmax" &&
                            (method != "auto" || samples_.data != nullptr);
  ValueSummaries values =
      summarise_feed(runtimes_, runtimes_.reference_config(file.path(), open, true),
                     feed_for(calibration_samples()), needs_counts);
  for (const auto& [value, result] : stand_ins) values[value] = values.at(result);
  return values;
}

ValueSummaries ConversionChecker::find_extremes(const Model& model, bool of_guesses) {
  Checks::Calls calls = checks().all();
  std::erase_if(calls,
                [&](size_t call) { return checks().group_of(call).guess.empty() == of_guesses; });
  ValueSummaries all;
  if (calls.empty()) return all;
  const Loadable open = stage(showing_values(model), {});
  for (const Checks::Stretch& stretch : checks().stretches(calls, true)) {
    for (const auto& [name, seen] : summarise_feed(runtimes_, open.config, stretch.feed, false)) {
      ValueSummary& summary = all.try_emplace(name, seen).first->second;
      summary.low = std::min(summary.low, seen.low);
      summary.high = std::max(summary.high, seen.high);
    }
  }
  return all;
}

Deviation ConversionChecker::deviation(const Model& model, const Runner& runner,
                                       const Checks::Calls& calls) {
  const Checks& all = checks();
  OutputTally of_guesses(source_, samples_.state, options_.output_names, options_.likeness_limits);
  OutputTally of_others = of_guesses;
  std::multimap<double, size_t, std::greater<>> by_error;
  ProgressReport progress;
  const std::string doing = fmt::format("checking version {}", ++versions_checked_);
  progress.say(doing);
  try {
    const Loadable staged = stage(model, runner);
    int64_t done = 0;
    all.run(runtimes_, staged.config, calls, [&](size_t call, const TensorMap& outputs) {
      progress.say(doing, share_done(++done, calls.size()));
      OutputTally& tally = all.group_of(call).guess.empty() ? of_others : of_guesses;
      by_error.emplace(tally.add(all, call, outputs), call);
      if (by_error.size() > most_listed_calls) by_error.erase(std::prev(by_error.end()));
    });
  } catch (const CaseFailure& failure) {
    if (failure.is_at_limit()) throw;
    return {infinity, infinity,       infinity,
            {},       failure.what(), failure.status == Status::unsupported};
  }
  const OutputCheck guesses = of_guesses.result();
  const OutputCheck others = of_others.result();
  return {.worst = std::max(guesses.error.rel_l2, others.error.rel_l2),
          .worst_unguessed = others.error.rel_l2,
          .typical = std::hypot(guesses.typical, others.typical),
          .by_call = {by_error.begin(), by_error.end()},
          .likeness = others.error.likeness};
}

std::string ConversionChecker::refusal(const Model& model, const Case& target) try {
  const StagedModel file = stager_.stage(runnable(model));
  // Unoptimised, so that the message names one of the model's own operators.
  runtimes_.start_worker()->load({.backend = target.backend,
                                  .runtime = runtimes_.runtime(target.backend),
                                  .model_path = file.path(),
                                  .device = target.device,
                                  .precision = target.precision,
                                  .optimization = "none"});
  return "";
} catch (const CaseFailure& failure) {
  if (failure.is_at_limit()) throw;
  return failure.what();
}

double ConversionChecker::accuracy_drop(const Model& model, const Runner& runner) {
  const auto& [plan, data, state, seed, other_sizes] = samples_;
  if (data == nullptr || !data->has_labels())
    throw InputError("--max-drop needs --calibration-data with labels");
  const DataCalls calls(*data, plan, state, calibration_samples(), seed);
  if (!classifier_) {
    const Loadable original = stage(original_, {.optimised = true});
    const Classifier found =
        identify_classifier(runtimes_, original.config,
                            {*data, plan, state, few_samples(samples_), seed}, options_.scores);
    original_top1_ = score_calls(runtimes_, original.config, calls, found).accuracy.top1();
    classifier_ = found;
  }
  const Loadable staged = stage(model, runner);
  return original_top1_ -
         score_calls(runtimes_, staged.config, calls, *classifier_).accuracy.top1();
}

}  // namespace infermeter
