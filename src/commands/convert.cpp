#include "commands/convert.hpp"

#include <fmt/format.h>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/onnx/staged_model.hpp"
#include "graph/transform/optional_inputs.hpp"
#include "inputs/dimension_roles.hpp"
#include "inputs/generate.hpp"
#include "inputs/value_uses.hpp"
#include "prepare/planned_model.hpp"
#include "result/output_error.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// Fixes the batch, and the sizes that the user gave. Returns the named dimensions that it fixed.
std::map<std::string, int64_t> declare_inputs(Graph& graph, const FeedPlan& plan,
                                              const InputOptions& options, bool fix_batch) {
  std::map<std::string, int64_t> fixed;
  for (size_t i = 0; i < plan.inputs.size(); ++i) {
    const InputPlan& input = plan.inputs[i];
    auto& dims = graph.inputs[i].dims;
    for (size_t axis = 0; dims && axis < dims->size(); ++axis) {
      Dimension& dim = (*dims)[axis];
      const bool given =
          options.dims.contains(dim.name) ||
          (options.shapes.contains(input.name) && options.shapes.at(input.name)[axis] >= 0);
      if (dim.size >= 0 || !(axis == input.batch_axis ? fix_batch : given)) continue;
      if (!is_placeholder(dim.name)) fixed[dim.name] = input.shape[axis];
      dim = {input.shape[axis]};
    }
  }
  return fixed;
}

// A size that an output declares, and that the run contradicts, is left over from an older export.
void declare_outputs(Graph& graph, const std::map<std::string, int64_t>& fixed,
                     const TensorMap& seen) {
  for (ValueInfo& output : graph.outputs) {
    if (!output.dims || !seen.contains(output.name)) continue;
    const Shape& shape = seen.at(output.name).shape;
    if (output.dims->size() != shape.size()) output.dims = std::vector<Dimension>(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Dimension& dim = (*output.dims)[axis];
      if (dim.size >= 0 && dim.size != shape[axis]) dim = {};
      if (fixed.contains(dim.name) && fixed.at(dim.name) == shape[axis]) dim = {shape[axis]};
    }
  }
}

// For a model that already takes the batch, only its declarations change.
SavedConversion keep_graph(Runtimes& runtimes, WorkloadBuilder& builder,
                           std::optional<int64_t> batch) {
  ModelSource& source = builder.source();
  const int64_t size = batch > 0 ? *batch : builder.plan().batch + (batch == open_batch ? 1 : 0);
  const Workload work = builder.workload(size);
  if (!work.reference) {
    throw RunError(fmt::format("cannot check the result, as the original does not run: {}{}",
                               work.unchecked, work.advice.empty() ? "" : "; " + work.advice));
  }
  SavedConversion conversion{source.model(), source.changes(), {}};
  Graph& graph = conversion.model.graph;
  declare_outputs(
      graph, declare_inputs(graph, at_batch(builder.plan(), size), builder.options(), batch > 0),
      *work.reference);

  const ScratchFile file = source.stage(conversion.model, runtimes.scratch());
  const TensorMap outputs =
      Reference(runtimes, file.path(), conversion.model).run(work.inputs.path());
  const OutputCheck check = check_outputs(outputs, *work.reference);
  if (!work.is_random && check.error.rel_l2 > rounding_tolerance(conversion.model)) {
    throw RunError(fmt::format("output {} differs from the original's, so nothing was written",
                               quote(check.worst_output)));
  }
  return conversion;
}

// A rewrite that fixes sizes holds for those that it saw, so an input that could change them must
// go.
void freeze_shape_inputs(const Model& original, const FeedPlan& plan, uint64_t seed,
                         SavedConversion& conversion) {
  const ValueUses uses(original);
  Graph& graph = conversion.model.graph;
  for (const InputPlan& input : plan.inputs) {
    if (input.batch_axis || !uses.decides_shapes(input.name)) continue;
    std::erase_if(graph.inputs, [&](const ValueInfo& value) { return value.name == input.name; });
    graph.weights[input.name] = generate_input(input, seed);
    conversion.warnings.add(warning::shape_input_frozen, quote(input.name), describe_values(input));
  }
}

SavedConversion rewrite_graph(Runtimes& runtimes, WorkloadBuilder& builder, int64_t batch) {
  ModelSource& source = builder.source();
  if (batch > 0) builder.check_room(batch);
  Batcher& batcher = builder.batcher();
  BatchedModel model = batcher.rewrite(batch);
  const ScratchFile file = source.stage(model.model, runtimes.scratch());
  for (const int64_t size : batch > 0 ? std::vector{batch} : std::vector<int64_t>{1, 2, 5}) {
    batcher.check(model, file.path(), size);
  }
  SavedConversion conversion{{}, source.changes(), batcher.warnings(model)};
  append(conversion.changes, batcher.describe(model));
  if (!batcher.fixes_sizes()) {
    conversion.model = std::move(model.model);
    declare_inputs(conversion.model.graph, batcher.plan(), builder.options(), false);
    return conversion;
  }
  for (size_t i = 0; i < model.model.graph.inputs.size(); ++i) {
    const InputPlan& input = batcher.plan().inputs[i];
    if (!input.shape_guessed) continue;
    conversion.warnings.add(warning::guess_fixed, quote(input.name),
                            format_dims(model.model.graph.inputs[i]));
  }
  conversion.model = std::move(model.model);
  freeze_shape_inputs(source.model(), batcher.plan(), builder.options().seed, conversion);
  return conversion;
}

SavedConversion change_batch(Runtimes& runtimes, WorkloadBuilder& builder,
                             std::optional<int64_t> batch) {
  if (!batch) return keep_graph(runtimes, builder, batch);
  SavedConversion conversion = builder.takes_batch(*batch)
                                   ? keep_graph(runtimes, builder, batch)
                                   : rewrite_graph(runtimes, builder, *batch);
  if (const auto mixing = builder.mixing_warning(*batch)) conversion.warnings.add(*mixing);
  return conversion;
}

// Gives the converted graph the sizes that `sized` declares, and the inputs that it made constants.
void adopt_declarations(const Graph& sized, Graph& graph) {
  std::erase_if(graph.inputs, [&](const ValueInfo& input) {
    if (!sized.weights.contains(input.name)) return false;
    graph.weights[input.name] = sized.weights.at(input.name);
    return true;
  });
  for (size_t i = 0; i < graph.inputs.size(); ++i) graph.inputs[i].dims = sized.inputs.at(i).dims;
  for (size_t i = 0; i < graph.outputs.size(); ++i)
    graph.outputs[i].dims = sized.outputs.at(i).dims;
}

void change_precision(PlannedModel& planned, bool is_forced, bool stays_open, const Case& point,
                      SavedConversion& conversion) {
  Converted converted = planned.convert(point, Compilers::tried, stays_open);
  const PrecisionChange& change = conversion.precision.emplace(converted.change);
  append(conversion.changes, change.notes());
  conversion.warnings.add(change.warnings());
  conversion.warnings.add(converted.warnings);
  if (change.converted_nodes == 0) return;
  if (!converted.fault.empty() && !is_forced) throw NoDropIn(converted.objection());
  if (!converted.fault.empty())
    conversion.warnings.add(warning::written_by_force, converted.objection());
  append(conversion.changes, converted.notes);
  adopt_declarations(conversion.model.graph, converted.model.graph);
  conversion.model = std::move(converted.model);
  conversion.error = converted.error;
  conversion.likeness = converted.likeness;
}

// The checks run with the runtime's optimiser off, and users load the file with it on. It then
// folds what the declared sizes allow, even in a branch that is never taken.
void check_loads(Runtimes& runtimes, PlannedModel& planned, bool is_forced,
                 SavedConversion& conversion) {
  const auto why_not_loaded = [&](const Model& model) -> std::string {
    try {
      const StagedModel file = planned.stager.stage(model);
      const Reference loads(runtimes, runtimes.reference_config(file.path(), model, true));
      return "";
    } catch (const CaseFailure& failure) {
      if (failure.is_at_limit()) throw;
      return failure.what();
    }
  };
  const std::string why = why_not_loaded(conversion.model);
  if (why.empty() || !why_not_loaded(planned.builder->source().model()).empty()) return;
  const std::string objection = fmt::format(
      "ONNX Runtime cannot optimise the new model ({}); fix fewer sizes with --shape, --dim and "
      "--batch, or give others",
      shorten(why, 300));
  if (!is_forced) throw NoDropIn(objection);
  conversion.warnings.add(warning::written_by_force, objection);
}

// As plain inputs they get a batch, and other values in the checks. One whose sizes are open stays
// optional throughout, since a plan would have to fix them.
InputOptions with_defaults_fed(ModelSource& source, InputOptions inputs) {
  const Graph& graph = source.original().graph;
  if (lists_all_weights(graph)) return inputs;
  std::vector<std::string> names;
  for (const auto& [name, declared] : optional_inputs(graph)) {
    const Tensor& value = graph.weights.at(name);
    if (!declared.dims || declared_shape(declared) != value.shape || value.size() == 0) continue;
    names.push_back(name);
    inputs.defaults[name] = value;
    // A list of settings has no batch, though it may have the size of one.
    if (value.shape.size() < 2) inputs.batch_axes.emplace(name, std::nullopt);
  }
  source.feed_optional_inputs(names);
  return inputs;
}

void spread_defaults(const ModelSource& source, const FeedPlan& plan, Graph& graph) {
  const auto is_optional = [&](const InputPlan& input) {
    return source.original().graph.weights.contains(input.name);
  };
  const auto leader = std::ranges::find_if(
      plan.inputs, [&](const InputPlan& input) { return input.batch_axis && !is_optional(input); });
  for (const InputPlan& input : plan.inputs) {
    if (input.batch_axis && is_optional(input) && leader != plan.inputs.end())
      spread_over_batch(graph, input.name, *input.batch_axis, leader->name,
                        leader->batch_axis.value());
  }
}

}  // namespace

SavedConversion convert_model(Runtimes& runtimes, ModelSource& source, const SweepOptions& options,
                              const InputOptions& inputs, ConversionTarget target) try {
  source.require_onnx<InputError>("convert");
  check_option_names({&source.model()}, inputs);
  Case& point = target.point;
  const bool changes_precision =
      point.precision != Precision::unset &&
      (point.precision != precision_of(source.model()) || point.precision == Precision::int8);
  if (changes_precision && is_quantised(source.model()))
    throw InputError(quote(source.name()) + " is already quantised; convert its float32 original");
  if (point.precision == Precision::int8 && !options.forced)
    options.precision.require_calibration();
  PlannedModel planned(runtimes, options, source);
  planned.plan(with_defaults_fed(source, inputs));
  SavedConversion conversion = change_batch(runtimes, *planned.builder, target.batch);
  conversion.warnings.add(planned.warnings);
  point.batch = target.batch.value_or(planned.builder->plan().batch);
  if (point.device.empty()) point.device = runtimes.capabilities(point.backend).default_device;
  if (changes_precision)
    change_precision(planned, options.forced, target.batch.value_or(open_batch) == open_batch,
                     point, conversion);
  WorkloadBuilder& builder = *planned.builder;
  const bool is_rewritten = target.batch && !builder.takes_batch(*target.batch);
  if (target.batch)
    spread_defaults(source, is_rewritten ? builder.batcher().plan() : builder.plan(),
                    conversion.model.graph);
  keep_optional_inputs(source.original().graph, conversion.model.graph);
  if (point.precision != Precision::bf16)
    check_loads(runtimes, planned, options.forced, conversion);
  return conversion;
} catch (const NoDropIn& error) {
  throw error.with_force();
}

}  // namespace infermeter
