#include "prepare/workload/batcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/operators.hpp"
#include "graph/onnx/shapes.hpp"
#include "graph/transform/batch_any_size.hpp"
#include "graph/transform/optional_inputs.hpp"
#include "graph/transform/simplify.hpp"
#include "inputs/generate.hpp"
#include "inputs/value_uses.hpp"
#include "prepare/workload/observe.hpp"
#include "prepare/workload/workload.hpp"
#include "result/output_error.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

constexpr int max_attempts = 20;
// Of the user's own, that a model which is to be saved is checked on.
constexpr int64_t most_checked_samples = 256;

[[noreturn]] void refuse(const std::string& cause) {
  throw UnsupportedError(
      "cannot change the batch: " + cause +
      "; name the inputs' batch axes with --batch-axis, or export the model at that batch");
}

Facts shapes_only(const FeedPlan& plan) {
  Facts facts;
  for (const InputPlan& input : plan.inputs) facts.set(input.name, {input.type, input.shape});
  return facts;
}

// The longest run of letters that two names share.
size_t likeness(std::string_view a, std::string_view b) {
  size_t longest = 0;
  for (size_t first = 0; first + longest < a.size(); ++first) {
    while (first + longest < a.size() && contains(b, a.substr(first, longest + 1))) ++longest;
  }
  return longest;
}

}  // namespace

Batcher::Batcher(Runtimes& runtimes, ModelSource& source, FeedPlan plan, InputOptions options,
                 Purpose purpose)
    : runtimes_(runtimes),
      source_(source),
      plan_(std::move(plan)),
      options_(std::move(options)),
      purpose_(purpose),
      // A branch on an input's value stays, so that the result still serves every value.
      model_(inline_known_branches(source.model(), shapes_only(plan_))) {
  if (std::ranges::none_of(plan_.inputs,
                           [](const InputPlan& input) { return input.batch_axis.has_value(); })) {
    refuse("no input has an axis that looks like a batch");
  }
  if (const auto random = std::ranges::find_if(model_.graph.nodes, is_random);
      random != model_.graph.nodes.end()) {
    refuse(infermeter::describe(*random) + " draws random numbers, so no rewrite can be checked");
  }
  const SingleRuns runs = [&] {
    Reference original = load_original();
    return run_distinct(original, source_.model(), plan_, 3 * plan_.batch, options_.seed);
  }();
  // Constant outputs are no evidence either, but for them `settle` checks every node's result.
  const auto is_void = [](const auto& output) {
    return output.second.size() == 0 || find_nan({output});
  };
  if (telling_outputs(runs.outputs).empty() && std::ranges::any_of(runs.outputs.front(), is_void))
    unproven_ = describe_idle(runs.outputs);
  learn_shapes(runs);
  choose_axes();
  settle(runs);
  if (purpose_ != Purpose::timing) make_drop_in(runs);
}

Reference Batcher::load_original() const {
  return {runtimes_, source_.runnable_path(runtimes_.scratch()), model_};
}

void Batcher::learn_shapes(const SingleRuns& runs) {
  Facts given = plan_.facts();
  try {
    observe_shapes(runtimes_, source_, model_, runs.inputs, given);
    facts_ = infer_shapes(model_, given).facts;
    observe_parameters(runtimes_, source_, model_, runs.inputs, facts_);
  } catch (const CaseFailure& failure) {
    // Inference alone may well be enough.
    if (failure.is_at_limit()) throw;
    facts_ = infer_shapes(model_, given).facts;
  }
}

// An output with the type and the shape of an input may be that input's next value.
std::map<std::string, size_t> Batcher::state_axes() const {
  std::map<std::string, size_t> axes;
  for (const ValueInfo& output : model_.graph.outputs) {
    std::optional<size_t> best;
    for (const InputPlan& input : plan_.inputs) {
      if (!input.batch_axis || input.type != output.type ||
          facts_[output.name].shape != input.shape)
        continue;
      const size_t shared = likeness(input.name, output.name);
      if (shared < best) continue;
      best = shared;
      axes[output.name] = *input.batch_axis;
    }
  }
  return axes;
}

BatchedModel Batcher::rewrite(int64_t batch) const {
  if (method_ == Method::rewrite) {
    BatchedModel result = rewrite_at_fixed_sizes(batch);
    keep_optional_inputs(source_.model().graph, result.model.graph);
    return result;
  }
  const BatchedModel fixed = rewrite_at_fixed_sizes(open_batch);
  // Branches on sizes stay in it, as other sizes take them.
  const Model& whole = source_.model();
  BatchedModel result = method_ == Method::declare
                            ? declare_batch(whole, facts_, fixed, plan_.batch, batch)
                            : loop_over_batch(whole, facts_, fixed, batch);
  keep_optional_inputs(whole.graph, result.model.graph);
  return result;
}

BatchedModel Batcher::rewrite_at_fixed_sizes(int64_t batch) const {
  BatchRequest request{.own_batch = plan_.batch,
                       .batch = batch,
                       .per_sample = per_sample_,
                       .output_axes = state_axes()};
  for (const InputPlan& input : plan_.inputs) {
    if (input.batch_axis) request.input_axes[input.name] = *input.batch_axis;
  }
  try {
    return rewrite_batch(model_, facts_, request);
  } catch (const UnsupportedError& error) {
    refuse(error.what());
  }
}

// Where an input has several axes that could be the batch, takes the one that disturbs the graph
// least.
void Batcher::choose_axes() {
  constexpr int64_t impossible = std::numeric_limits<int64_t>::max();
  const auto cost = [&]() -> int64_t {
    try {
      const BatchedModel model = rewrite(open_batch);
      return 1000 * std::ssize(model.per_sample) + model.transposes + model.moved_outputs;
    } catch (const UnsupportedError&) {
      return impossible;
    }
  };
  int64_t least = cost();
  bool first = true;
  for (InputPlan& input : plan_.inputs) {
    if (!input.batch_axis) continue;
    std::vector<std::optional<size_t>> choices(input.other_batch_axes.begin(),
                                               input.other_batch_axes.end());
    // A second input's size may equal a batch above 1 by chance.
    if (!std::exchange(first, false) && plan_.batch > 1) choices.emplace_back();
    const bool holds_many =
        input.fill.kind == Fill::Kind::samples && input.fill.tensor.shape != input.shape;
    for (const auto& choice : choices) {
      if (least == 0 || input.batch_axis_is_sure || holds_many) break;
      const auto before = std::exchange(input.batch_axis, choice);
      const int64_t now = cost();
      if (now >= least) input.batch_axis = before;
      least = std::min(least, now);
    }
  }
}

void Batcher::settle(const SingleRuns& runs) {
  const int64_t batch = plan_.batch + 2;
  const std::vector<int64_t> order = sample_order(batch, batch);
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    const BatchedModel model = rewrite(batch);
    std::optional<size_t> culprit;
    std::string fault;
    try {
      const ScratchFile file = source_.stage(model.model, runtimes_.scratch());
      const TensorMap got =
          Reference(runtimes_, file.path(), model_).run(batch_inputs(runs, plan_, order));
      const auto wrong = find_mismatch(got, expected_outputs(runs, model, plan_.batch, order), runs,
                                       rounding_tolerance(model_));
      // Outputs that hardly depend on the inputs, as in an untrained network, prove nothing.
      if (!wrong && tells_samples_apart(runs, rounding_tolerance(model_))) return;
      culprit = first_wrong_node(model, runs, order);
      if (!wrong && !culprit) return;
      fault = (wrong ? "output " + quote(*wrong) : "its result") + " differs from single runs";
    } catch (const CaseFailure& failure) {
      if (failure.is_at_limit()) throw;
      fault = failure.what();
      culprit = node_named_in(fault, model);
    }
    if (!culprit) refuse(fault);
    const Node& node = model_.graph.nodes[*culprit];
    if (has(model.per_sample, *culprit) || attempt + 1 == max_attempts) {
      refuse(fmt::format("{} goes wrong in a batch ({})", infermeter::describe(node), fault));
    }
    per_sample_.insert(*culprit);
    for (const size_t other : model.assumed) {
      if (model_.graph.nodes[other].op == node.op) per_sample_.insert(other);
    }
  }
}

bool Batcher::must_keep_sizes() const {
  const Model& model = source_.model();
  const ValueUses uses(model);
  const InputOptions none;
  const InputOptions& fixing = options_.keeps_sizes_open ? none : options_;
  const auto decides_shapes = [&](const std::string& name) {
    return uses.decides_shapes(name) &&
           (!fixing.values.contains(name) ||
            source_.original().graph.overridable_weights.contains(name));
  };
  const auto keeps_a_size = [&](const InputPlan& input) {
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
      if (axis != input.batch_axis && is_left_open(model, input, axis, fixing)) return true;
    }
    return !input.batch_axis && decides_shapes(input.name);
  };
  // The rewrite would take the default of such an input for a constant.
  const auto steers = [&](const auto& input) {
    return decides_shapes(input.first) || !is_floating(input.second.type) ||
           has(model.graph.nodes, "If", &Node::op);
  };
  return std::ranges::any_of(plan_.inputs, keeps_a_size) ||
         std::ranges::any_of(optional_inputs(model.graph), steers);
}

bool Batcher::gives_single_runs(std::span<const SingleRuns> trials) try {
  const BatchedModel model = rewrite(open_batch);
  const ScratchFile file = source_.stage(model.model, runtimes_.scratch());
  Reference batched(runtimes_, file.path(), model_);
  return std::ranges::all_of(trials, [&](const SingleRuns& runs) {
    const int64_t samples = std::ssize(runs.inputs) * plan_.batch;
    const std::vector<int64_t> order = sample_order(samples, samples);
    // Values that the model is not meant for can magnify its rounding.
    const double tolerance = (&runs == trials.data() ? 1 : 10) * rounding_tolerance(model_);
    return !find_mismatch(batched.run(batch_inputs(runs, plan_, order)),
                          expected_outputs(runs, model, plan_.batch, order), runs, tolerance);
  });
} catch (const CaseFailure& failure) {
  if (failure.is_at_limit()) throw;
  return false;
} catch (const RunError&) {
  // The single runs differ in shape.
  return false;
}

void Batcher::make_drop_in(const SingleRuns& runs) {
  const auto object = [&](const std::string& cause) {
    if (purpose_ == Purpose::deployment) throw NoDropIn("cannot change the batch: " + cause);
  };
  if (!unproven_.empty()) {
    object(
        fmt::format("the result is unchecked, as on the inputs that were tried {}; pass real ones "
                    "with --inputs",
                    unproven_));
  }
  if (const auto joined = rewrite(open_batch).joined_outputs; !joined.empty()) {
    return object(fmt::format(
        "the size of {} depends on the data, so a batch has no form that keeps its samples apart; "
        "export it at a fixed size",
        quote_list({joined.begin(), joined.end()})));
  }
  std::vector<SingleRuns> trials = {runs};
  {
    Reference original = load_original();
    append(trials,
           run_further(original, source_.model(), plan_, most_checked_samples, options_.seed));
  }
  for (const Method method :
       {must_keep_sizes() ? Method::declare : Method::rewrite, Method::loop}) {
    method_ = method;
    if ((method != Method::loop || plan_.batch == 1) && gives_single_runs(trials)) return;
  }
  method_ = Method::rewrite;
  object(must_keep_sizes()
             ? "no rewrite keeps its other sizes open; fix them with --shape, --dim or --value"
             : "no rewrite gives what single runs give on all the inputs that were tried; choose "
               "them with --inputs, --range or --value");
}

std::optional<size_t> Batcher::first_wrong_node(const BatchedModel& model, const SingleRuns& runs,
                                                std::span<const int64_t> order) {
  // Only values that the outputs depend on are left in the rewritten graph.
  std::set<std::string> present;
  for (const Node& node : model.model.graph.nodes)
    present.insert(node.outputs.begin(), node.outputs.end());
  std::vector<std::string> old_names;
  std::vector<std::string> new_names;
  for (const auto& [name, value] : model.values) {
    if (!present.contains(value.name)) continue;
    old_names.push_back(name);
    new_names.push_back(value.name);
  }
  if (old_names.empty()) return std::nullopt;
  const SingleRuns inside{runs.inputs,
                          observe_values(runtimes_, source_, model_, old_names, runs.inputs)};
  const TensorMap expected = expected_outputs(inside, model, plan_.batch, order);
  const TensorMap inputs = batch_inputs(runs, plan_, order);
  const TensorMap got =
      observe_values(runtimes_, source_, model.model, new_names, {&inputs, 1}).front();
  const double tolerance = rounding_tolerance(model_);
  for (size_t index = 0; index < model_.graph.nodes.size(); ++index) {
    for (const std::string& name : model_.graph.nodes[index].outputs) {
      if (!expected.contains(name)) continue;
      const TensorMap one = {{name, got.at(model.values.at(name).name)}};
      if (find_mismatch(one, {{name, expected.at(name)}}, inside, tolerance)) return index;
    }
  }
  return std::nullopt;
}

// A graph that does not run cannot be looked into, so go by the runtime's message, or by suspicion.
std::optional<size_t> Batcher::node_named_in(const std::string& message,
                                             const BatchedModel& model) const {
  for (size_t index = 0; index < model_.graph.nodes.size(); ++index) {
    const std::string& name = model_.graph.nodes[index].name;
    if (!name.empty() &&
        (contains(message, "'" + name + "'") || contains(message, "(" + name + ")")))
      return index;
  }
  return model.assumed.empty() ? std::nullopt : std::optional(model.assumed.front());
}

Batcher::Checked Batcher::check(const BatchedModel& model, const Path& file, int64_t batch) {
  const int64_t distinct =
      std::min(batch, given_samples(plan_) > 0 ? given_samples(plan_) : distinct_samples);
  const SingleRuns runs = [&] {
    Reference original = load_original();
    return run_singly(original, plan_, distinct, options_.seed);
  }();
  const std::vector<int64_t> order = sample_order(batch, distinct);
  Checked checked{batch_inputs(runs, plan_, order),
                  expected_outputs(runs, model, plan_.batch, order)};
  const OutputCheck outcome =
      check_outputs(Reference(runtimes_, file, model_).run(checked.inputs), checked.expected);
  if (outcome.error.rel_l2 <= rounding_tolerance(model_)) return checked;
  const auto maker = std::ranges::find_if(model_.graph.nodes, [&](const Node& node) {
    return has(node.outputs, outcome.worst_output);
  });
  refuse(fmt::format("at batch {}, {} differs from single runs", batch,
                     maker == model_.graph.nodes.end() ? quote(outcome.worst_output)
                                                       : infermeter::describe(*maker)));
}

std::vector<std::string> Batcher::describe(const BatchedModel& model) const {
  std::vector<std::string> lines = {fmt::format(
      "batch rewritten from {}, {}", plan_.batch,
      unproven_.empty() ? "and checked against single runs" : "but unchecked, as " + unproven_)};
  if (model.transposes > 0)
    lines.push_back(plural(model.transposes, "transpose") + " added to carry the batch");
  if (!model.joined_outputs.empty()) {
    lines.push_back(fmt::format(
        "the samples' results are flattened and joined in {}, whose size depends on the data",
        quote_list({model.joined_outputs.begin(), model.joined_outputs.end()})));
  }
  return lines;
}

Warnings Batcher::warnings(const BatchedModel& model) const {
  if (model.per_sample.empty()) return {};
  const auto count = std::ssize(model.per_sample);
  Warnings found;
  if (method_ == Method::loop) {
    found.add(warning::loops_over_samples);
    return found;
  }
  found.add(warning::runs_per_sample, plural(count, "node runs", "nodes run"),
            infermeter::describe(model_.graph.nodes[model.per_sample.front()]),
            count > 1 ? " and others" : "");
  return found;
}

}  // namespace infermeter
