#include "prepare/workload/batcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/lists.hpp"
#include "graph/core/operators.hpp"
#include "graph/onnx/shapes.hpp"
#include "graph/transform/simplify.hpp"
#include "inputs/generate.hpp"
#include "prepare/workload/observe.hpp"
#include "result/output_error.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

constexpr int max_attempts = 20;
// A prime, so that no mix-up with a power-of-two stride lands on a copy of the same sample.
constexpr int64_t distinct_samples = 7;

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

}  // namespace

Batcher::Batcher(Runtimes& runtimes, ModelSource& source, FeedPlan plan, uint64_t seed)
    : runtimes_(runtimes),
      source_(source),
      plan_(std::move(plan)),
      seed_(seed),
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
    Reference original(runtimes_, source_.runnable_path(runtimes_.scratch()), model_);
    return run_distinct(original, plan_, 3 * plan_.batch, seed_);
  }();
  learn_shapes(runs);
  choose_axes();
  settle(runs);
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

BatchedModel Batcher::rewrite(int64_t batch) const {
  BatchRequest request{.own_batch = plan_.batch, .batch = batch, .per_sample = per_sample_};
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
      return 1000 * std::ssize(model.per_sample) + model.transposes;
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
    Reference original(runtimes_, source_.runnable_path(runtimes_.scratch()), model_);
    return run_singly(original, plan_, distinct, seed_);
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
  std::vector<std::string> lines = {
      fmt::format("batch rewritten from {}, and checked against single runs", plan_.batch)};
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
  found.add(warning::runs_per_sample, plural(count, "node runs", "nodes run"),
            infermeter::describe(model_.graph.nodes[model.per_sample.front()]),
            count > 1 ? " and others" : "");
  return found;
}

}  // namespace infermeter
