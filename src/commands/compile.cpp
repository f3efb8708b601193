#include "commands/compile.hpp"

#include <fmt/format.h>

#include <set>

#include "base/text.hpp"
#include "base/writing.hpp"
#include "commands/output_paths.hpp"
#include "graph/core/graph.hpp"
#include "prepare/workload/shape_ranges.hpp"

namespace infermeter {

CompileJob::CompileJob(Runtimes& runtimes, SweepOptions options, CompileOrder order)
    : runtimes_(runtimes),
      plan_(runtimes, std::move(options)),
      output_(std::move(order.output)),
      source_folder_(std::move(order.source_folder)) {
  std::set<std::string> names;
  for (const SweepPlan::Row& row : plan_.rows()) {
    const Case& point = row.point;
    const Capabilities& backend = runtimes.capabilities(point.backend);
    if (row.model->artifact != nullptr)
      throw InputError(quote(point.model) + " is compiled already");
    if (!options_.inputs.shape_ranges.empty()) check_ranges(row);
    if (point.precision == Precision::int8 &&
        precision_of(row.model->source->model()) != Precision::int8 && !order.force) {
      options_.precision.require_calibration();
    }
    if (!names.insert(path_for_batch(output_.empty() ? source_folder_ : output_, point.batch))
             .second) {
      throw InputError(
          "compile writes one file for each batch; put {batch} in its name, and give every other "
          "axis one value");
    }
    if (!source_folder_.empty() && !backend.emits_source) {
      throw InputError(point.backend +
                       " generates no source; drop --emit-source, or pass --backend tvm");
    }
    if (!output_.empty() &&
        backend_of_artifact(runtimes, output_).value_or(default_backend) != point.backend) {
      throw InputError(fmt::format(
          "infermeter tells an artifact's runtime by its name, so for {} it must end in {}",
          point.backend, backend.artifact_extension));
    }
  }
}

void CompileJob::check_ranges(const SweepPlan::Row& row) const {
  if (!runtimes_.capabilities(row.point.backend).takes_shape_ranges) {
    throw InputError(row.point.backend +
                     " compiles for no range of shapes; give --shape one shape, or pass --backend "
                     "tensorrt");
  }
  if (options_.axes.contains("batch")) {
    throw InputError("a range in --shape holds the batch too; drop --batch");
  }
  if (!row.model->builder) return;
  complete_ranges(row.model->source->model(), row.model->builder->first_plan(),
                  options_.inputs.shape_ranges);
}

void CompileJob::check_outputs() const {
  if (output_.empty()) return;
  for (const SweepPlan::Row& row : plan_.rows()) {
    const Path path = path_for_batch(output_, row.point.batch);
    // Any other artifact has its runtime's extension, which says what the file is.
    const bool is_onnx = runtimes_.capabilities(row.point.backend).saves_onnx();
    check_output_path(path, is_onnx ? Content::onnx : Content::checked_by_owner, plan_.files());
  }
}

void CompileJob::compile(size_t row, Compiled& compiled) {
  Record& record = compiled.record;
  std::exception_ptr no_device;
  try {
    pipeline_.check_device(row, record);
  } catch (const CaseFailure&) {
    // Source can be generated for a device that is not here.
    if (source_folder_.empty()) throw;
    no_device = std::current_exception();
  }
  PreparedCase& prepared = pipeline_.convert(row, record);
  compiled.changes = prepared.changes;
  std::vector<Workload> ends;
  if (const ShapeRanges& given = options_.inputs.shape_ranges; !given.empty()) {
    const WorkloadBuilder& builder = *plan_.rows()[row].model->builder;
    const ShapeRanges& ranges = prepared.config.shape_ranges =
        complete_ranges(builder.source().model(), prepared.work->plan, given);
    ends = workloads_at_ends(runtimes_, builder, ranges);
    std::ranges::move(describe_ranges(ranges), std::back_inserter(compiled.changes));
  }
  const ScratchFile made(runtimes_.scratch().new_path(
      runtimes_.capabilities(record.point.backend).artifact_extension));
  CompileTargets targets{no_device ? "" : made.path()};
  if (!source_folder_.empty()) {
    const bool shares_folder =
        plan_.rows().size() > 1 && !contains(source_folder_, batch_placeholder);
    const Path folder = path_for_batch(source_folder_ + (shares_folder ? "/batch_{batch}" : ""),
                                       record.point.batch);
    std::filesystem::create_directories(folder);
    targets.source_folder = std::filesystem::absolute(folder);
  }
  record.compilation = {to_ms(runtimes_.compile(prepared.config, targets))};
  compiled.source = targets.source_folder;
  if (output_.empty()) return;
  if (no_device) std::rethrow_exception(no_device);

  if (std::filesystem::exists(made.path().string() + ".data")) {
    throw UnsupportedError(
        "the optimised model is past ONNX's 2 GB for one file; run the original, which is "
        "optimised as it loads");
  }
  prepared.config.artifact_path = made.path();
  verify(row, std::move(ends), compiled);
  const Path path = path_for_batch(output_, record.point.batch);
  AtomicFile file(path);
  file.write(map_file(made.path()));
  file.commit();
  compiled.artifact = path;
}

// The error that is reported is the worst over the usual shapes and the ends of their ranges.
void CompileJob::verify(size_t row, std::vector<Workload> ends, Compiled& compiled) {
  Record& record = compiled.record;
  PreparedCase& prepared = pipeline_.prepare(row, record);
  const auto worker = runtimes_.start_worker();
  const Effective effective = worker->load(prepared.config).effective;
  const auto run_and_compare = [&] {
    const auto worst = record.error;
    pipeline_.verify(row, record, effective,
                     worker->run(prepared.work->inputs.path(), runtimes_.scratch()));
    if (worst && worst->rel_l2 > record.error->rel_l2) record.error = worst;
  };
  run_and_compare();
  for (Workload& end : ends) {
    prepared.work = std::make_shared<const Workload>(std::move(end));
    run_and_compare();
  }
  if (!effective.pipeline.empty()) compiled.changes.push_back("pipeline: " + effective.pipeline);
}

void CompileJob::run(const std::function<void(const Compiled&)>& done) {
  for (size_t row = 0; row < plan_.rows().size(); ++row) {
    Compiled compiled{.record = {.point = plan_.rows()[row].point, .complete = true}};
    attempt(compiled.record, [&] { compile(row, compiled); });
    pipeline_.finish(row, compiled.record);
    done(compiled);
  }
}

}  // namespace infermeter
