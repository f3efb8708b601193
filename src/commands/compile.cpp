#include "commands/compile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
#include "commands/output_paths.hpp"
#include "graph/core/graph.hpp"
#include "graph/transform/optional_inputs.hpp"
#include "prepare/pipeline.hpp"
#include "prepare/workload/shape_ranges.hpp"

namespace infermeter {
namespace {

void check_ranges(const SweepPlan& plan, const SweepPlan::Row& row) {
  if (!plan.runtimes().capabilities(row.point.backend).takes_shape_ranges) {
    throw InputError(row.point.backend +
                     " compiles for no range of shapes; give --shape one shape, or pass --backend "
                     "tensorrt");
  }
  if (plan.options().axes.contains("batch")) {
    throw InputError("a range in --shape holds the batch too; drop --batch");
  }
  if (!row.model->builder) return;
  complete_ranges(row.model->source->model(), row.model->builder->first_plan(),
                  plan.options().inputs.shape_ranges);
}

void check_order(const SweepPlan& plan, const CompileOrder& order) {
  const Runtimes& runtimes = plan.runtimes();
  const std::string& target = order.output.empty() ? order.source_folder : order.output;
  std::set<std::string> names;
  for (const SweepPlan::Row& row : plan.rows()) {
    const Case& point = row.point;
    const Capabilities& backend = runtimes.capabilities(point.backend);
    if (row.model->artifact != nullptr)
      throw InputError(quote(point.model) + " is compiled already");
    if (!plan.options().inputs.shape_ranges.empty()) check_ranges(plan, row);
    if (point.precision == Precision::int8 && !is_quantised(row.model->source->model()) &&
        !plan.options().forced) {
      plan.options().precision.require_calibration();
    }
    if (!names.insert(path_for_batch(target, point.batch)).second) {
      throw InputError(
          "compile writes one file for each batch; put {batch} in its name, and give every other "
          "axis one value");
    }
    if (!order.source_folder.empty() && !backend.emits_source) {
      throw InputError(point.backend +
                       " generates no source; drop --emit-source, or pass --backend tvm");
    }
    if (!order.output.empty() &&
        backend_of_artifact(runtimes, order.output).value_or(default_backend) != point.backend) {
      throw InputError(fmt::format(
          "infermeter tells an artifact's runtime by its name, so for {} it must end in {}",
          point.backend, backend.artifact_extension));
    }
  }
  if (order.output.empty()) return;
  for (const SweepPlan::Row& row : plan.rows()) {
    // Any other artifact has its runtime's extension, which says what the file is.
    const bool is_onnx = runtimes.capabilities(row.point.backend).saves_onnx();
    check_output_path(path_for_batch(order.output, row.point.batch),
                      is_onnx ? Content::onnx : Content::checked_by_owner, plan.files());
  }
}

// The error that is reported is the worst over the usual shapes and the ends of their ranges.
void verify_artifact(const SweepPlan& plan, CasePipeline& pipeline, size_t row,
                     std::vector<Workload> ends, Compiled& compiled) {
  Runtimes& runtimes = plan.runtimes();
  const bool has_own_budget = plan.options().precision.max_drop.has_value();
  Record& record = compiled.record;
  PreparedCase& prepared = pipeline.prepare(row, record);
  const auto worker = runtimes.start_worker();
  const Effective effective = worker->load(prepared.config).effective;
  const auto run_and_compare = [&] {
    const auto worst = record.error;
    const auto error = pipeline.verify(
        row, record, effective, worker->run(prepared.work->inputs.path(), runtimes.scratch()));
    if (const auto fault = record.likeness_fault()) pipeline.refuse_to_save(record, *fault);
    if (worst && record.error && worst->rel_l2 > record.error->rel_l2) record.error = worst;
    if (!error)
      pipeline.refuse_to_save(record,
                              "the artifact's outputs are unchecked, as " + record.unchecked);
    if (error && !(error->rel_l2 <= record.error_limit) && !record.is_speed_only() &&
        !has_own_budget) {
      pipeline.refuse_to_save(record, fmt::format("the artifact's error is {:.2g}, and the limit "
                                                  "is {:g}; raise --max-error",
                                                  error->rel_l2, record.error_limit));
    }
  };
  run_and_compare();
  for (Workload& end : ends) {
    prepared.work = std::make_shared<const Workload>(std::move(end));
    run_and_compare();
  }
  if (!effective.pipeline.empty()) compiled.changes.push_back("pipeline: " + effective.pipeline);
  append(compiled.changes, effective.changes);
}

// The shapes to compile for. A runtime that needs no fixed ones gets only the sizes that the user
// gave, with -1 for the rest.
std::map<std::string, Shape> shapes_to_fix(const SweepPlan& plan, const WorkloadBuilder& builder,
                                           const PreparedCase& prepared) {
  std::map<std::string, Shape> shapes = prepared.config.input_shapes;
  if (plan.runtimes().capabilities(prepared.config.backend).fixes_shapes) return shapes;
  for (const InputPlan& input : prepared.work->plan.inputs) {
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
      const bool is_asked = axis == input.batch_axis && plan.options().axes.contains("batch");
      if (!is_asked && is_left_open(builder.source().model(), input, axis, builder.options()))
        shapes.at(input.name)[axis] = -1;
    }
  }
  return shapes;
}

// An artifact may take less than its model does, which the user must hear of.
void check_inputs(const SweepPlan& plan, const CasePipeline& pipeline, const SessionConfig& config,
                  const Model& model, Compiled& compiled) {
  for (const ValueInfo& input : model.graph.inputs) {
    const Shape& shape = config.input_shapes.at(input.name);
    if (!config.shape_ranges.empty() || (input.dims && declared_shape(input) == shape) ||
        std::ranges::all_of(shape, [](int64_t size) { return size < 0; }))
      continue;
    compiled.changes.push_back(
        fmt::format("input {} is fixed at {}, and the artifact takes no other shape",
                    quote(input.name), format_shape(shape)));
  }
  const std::string& backend = compiled.record.point.backend;
  const auto optional = optional_inputs(model.graph);
  if (optional.empty() || lists_all_weights(model.graph) ||
      plan.runtimes().capabilities(backend).saves_onnx())
    return;
  pipeline.refuse_to_save(compiled.record,
                          fmt::format("{} makes a constant of the optional input {}; export it as "
                                      "a required input",
                                      backend, quote(optional.begin()->first)));
}

void compile_row(const SweepPlan& plan, CasePipeline& pipeline, const CompileOrder& order,
                 size_t row, Compiled& compiled) try {
  Runtimes& runtimes = plan.runtimes();
  Record& record = compiled.record;
  std::exception_ptr no_device;
  try {
    pipeline.check_device(row);
  } catch (const CaseFailure&) {
    // Source can be generated for a device that is not here.
    if (order.source_folder.empty()) throw;
    no_device = std::current_exception();
  }
  PreparedCase& prepared = pipeline.convert(row, record);
  compiled.changes = prepared.changes;
  const WorkloadBuilder& builder = *plan.rows()[row].model->builder;
  std::vector<Workload> ends;
  if (const ShapeRanges& given = plan.options().inputs.shape_ranges; !given.empty()) {
    const ShapeRanges& ranges = prepared.config.shape_ranges =
        complete_ranges(builder.source().model(), prepared.work->plan, given);
    ends = workloads_at_ends(runtimes, builder, ranges);
    append(compiled.changes, describe_ranges(ranges));
  }
  SessionConfig to_compile = prepared.config;
  to_compile.input_shapes = shapes_to_fix(plan, builder, prepared);
  if (!order.output.empty())
    check_inputs(plan, pipeline, to_compile, builder.source().model(), compiled);
  const ScratchFile made(
      runtimes.scratch().new_path(runtimes.capabilities(record.point.backend).artifact_extension));
  CompileTargets targets{no_device ? "" : made.path()};
  if (!order.source_folder.empty()) {
    const bool shares_folder =
        plan.rows().size() > 1 && !contains(order.source_folder, batch_placeholder);
    const Path folder = path_for_batch(
        order.source_folder + (shares_folder ? "/batch_{batch}" : ""), record.point.batch);
    std::filesystem::create_directories(folder);
    targets.source_folder = std::filesystem::absolute(folder);
  }
  record.compilation = {to_ms(runtimes.compile(to_compile, targets))};
  compiled.source = targets.source_folder;
  if (order.output.empty()) return;
  if (no_device) std::rethrow_exception(no_device);

  if (std::filesystem::exists(made.path().string() + ".data")) {
    throw UnsupportedError(
        "the optimised model is past ONNX's 2 GB for one file; run the original, which is "
        "optimised as it loads");
  }
  prepared.config.artifact_path = made.path();
  verify_artifact(plan, pipeline, row, std::move(ends), compiled);
  const Path path = path_for_batch(order.output, record.point.batch);
  runtimes.watched().check(record.point);
  AtomicFile file(path);
  file.write(map_file(made.path()));
  file.commit();
  compiled.artifact = path;
} catch (const NoDropIn& error) {
  throw error.with_force();
}

}  // namespace

void compile_models(Runtimes& runtimes, const SweepOptions& options, const CompileOrder& order,
                    const std::function<void(const Compiled&)>& done) {
  const SweepPlan plan(runtimes, options);
  check_order(plan, order);
  CasePipeline pipeline(plan);
  for (size_t row = 0; row < plan.rows().size(); ++row) {
    Compiled compiled{.record = {.point = plan.rows()[row].point, .complete = true}};
    attempt(compiled.record, [&] { compile_row(plan, pipeline, order, row, compiled); });
    pipeline.finish(row, compiled.record);
    done(compiled);
  }
}

}  // namespace infermeter
