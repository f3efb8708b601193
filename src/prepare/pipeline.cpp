#include "prepare/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/cost.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/shapes.hpp"
#include "measure/quality.hpp"
#include "prepare/workload/like_inputs.hpp"
#include "result/warning_kinds.hpp"
#include "runtime/checks.hpp"

namespace infermeter {
namespace {

// Nothing when a size is unknown.
std::optional<Work> work_of(const Model& model, const FeedPlan& plan) {
  const Facts facts = infer_shapes(model, plan.facts()).facts;
  Work work{.flops = 0};
  for (const Node& node : model.graph.nodes) {
    const auto flops = count_flops(node, facts);
    work.flops = flops && work.flops ? std::optional(*work.flops + *flops) : std::nullopt;
  }
  std::vector<std::string> values = names_of(model.graph.inputs);
  append(values, names_of(model.graph.outputs));
  for (const auto& weight : model.graph.weights) values.push_back(weight.first);
  // These read only as much of their first operand as they give.
  const Node& first = model.graph.nodes.front();
  if (first.op.starts_with("Gather") || first.op == "Slice" || first.op == "Shape" ||
      first.op == "Size") {
    std::ranges::replace(values, first.inputs.at(0), first.outputs.at(0));
  }
  for (const std::string& name : values) {
    if (!facts[name].has_known_shape()) return std::nullopt;
    work.bytes += static_cast<double>(byte_size(facts[name].type, *facts[name].shape));
  }
  return work;
}

void check_fits(const Artifact& artifact, Precision precision, const FeedPlan& plan) {
  if (precision != artifact.precision && artifact.precision != Precision::unknown) {
    throw UnsupportedError(fmt::format(
        "the artifact is {}, and cannot be converted; compile its model with --precision {}",
        artifact.precision, precision));
  }
  for (const Port& port : artifact.signature.inputs) {
    const Shape& fed = std::ranges::find(plan.inputs, port.name, &InputPlan::name)->shape;
    if (fits_shape(fed, port.shape)) continue;
    throw UnsupportedError(
        fmt::format("the artifact was compiled for {} of {}, not {}; compile one for each batch, "
                    "with {{batch}} in its name",
                    quote(port.name), format_shape(port.shape), format_shape(fed)));
  }
}

// Runs the task a few times under the runtime's profiler.
KernelSummary look_at_kernels(Runtimes& runtimes, Task task) {
  SessionConfig& config = task.config;
  config.profile = true;
  config.needs_times = false;
  config.streams = 1;
  const auto worker = runtimes.start_worker();
  worker->load(config);
  worker->first_run(task.inputs);
  int cpu = -1;
  worker->time_round({.max_calls = 3, .duration_ms = 50}, cpu);
  return summarise_kernels(worker->kernels(), std::string(name_of(config.precision)));
}

void check_has_kernels(const Record& record, const KernelSummary& kernels) {
  if (!record.conversion || record.point.precision != Precision::bf16) return;
  if (kernels.precision.empty() || kernels.precision == name_of(Precision::bf16)) return;
  throw UnsupportedError(fmt::format(
      "{} has no bf16 kernels for this model on this device, and would compute it in {}",
      record.point.backend, kernels.precision));
}

}  // namespace

CasePipeline::CasePipeline(const SweepPlan& plan, std::vector<SweepPlan::Row> rows)
    : plan_(plan),
      runtimes_(plan.runtimes()),
      options_(plan.options()),
      rows_(std::move(rows)),
      cache_(options_.cache) {
  std::map<std::pair<PlannedModel*, int64_t>, std::shared_ptr<SharedWork>> by_size;
  const size_t side = rows_.size() / 2;
  for (size_t row = 0; row < rows_.size(); ++row) {
    auto& shared = by_size[{rows_[row].model, rows_[row].point.batch}];
    if (!shared) {
      shared = std::make_shared<SharedWork>(row);
      if (options_.paired && row >= side) shared->leader = states_[row - side].shared;
    }
    states_.push_back({shared});
  }
}

Result CasePipeline::blank_result() const {
  Result result;
  for (size_t row = 0; row < rows_.size(); ++row) {
    const bool is_planned =
        row < plan_.rows().size() && plan_.rows()[row].point == rows_[row].point;
    result.records.push_back(
        is_planned ? plan_.blank_record(row)
                   : Record{.point = rows_[row].point, .fingerprint = rows_[row].fingerprint});
  }
  result.environment = runtimes_.environment(result.records);
  return result;
}

// Why a model that is no ONNX cannot serve the row as it is.
std::optional<std::string> CasePipeline::format_obstacle(size_t row) const {
  const auto& [point, model, fingerprint] = rows_[row];
  const ModelSource& source = *model->source;
  if (model->artifact != nullptr || source.is_outline() || source.is_onnx()) return std::nullopt;
  if (auto obstacle = source.obstacle()) return obstacle;
  const ModelFormat& format = source.format();
  if (!runtimes_.capabilities(point.backend).reads.contains(format.name)) {
    return fmt::format("{} reads no {} model; pass --backend {}, or {}", point.backend,
                       format.title, runtimes_.reader_of(format.name),
                       format.conversion_advice(source.name()));
  }
  if (point.precision == precision_of(source.model())) return std::nullopt;
  return source.why_not_onnx("a change of precision");
}

void CasePipeline::check_device(size_t row) {
  const auto& [point, model, fingerprint] = rows_[row];
  if (const auto obstacle = format_obstacle(row)) throw UnsupportedError(*obstacle);
  // An artifact that could not be opened has the better reason.
  if (model->failure && model->source->is_outline()) std::rethrow_exception(model->failure);
  const SessionConfig config = options_.config_for(point);
  runtimes_.check_device(config);
  const bool on_gpu = is_accelerator(point.device);
  if (options_.cold_caches && on_gpu) {
    throw UnsupportedError("infermeter can empty a CPU's caches only; drop --caches cold");
  }
  const auto gpu_flags = runtimes_.capabilities(point.backend).on(point.device).gpu_flags;
  if (config.gpu.channels_last && on_gpu && !gpu_flags.contains("--channels-last")) {
    throw UnsupportedError("only ort on cuda lets its layout be chosen; drop --channels-last");
  }
  if (point.streams > 1 && options_.cold_caches) {
    throw UnsupportedError("streams refill one another's caches; drop --caches cold or --streams");
  }
}

void CasePipeline::make_workload(SharedWork& shared) {
  const auto& [point, model, fingerprint] = rows_[shared.row];
  if (model->failure) return;
  shared.work.make([&] {
    const auto leader = std::move(shared.leader);
    if (leader) make_workload(*leader);
    Workload work = model->builder->workload(point.batch);
    if (leader && leader->work.has_value())
      share_values(*leader->work.value(), *model->builder, work);
    return std::make_shared<const Workload>(std::move(work));
  });
}

std::shared_ptr<const Workload> CasePipeline::workload(size_t row) {
  const auto& [point, model, fingerprint] = rows_[row];
  if (model->failure) std::rethrow_exception(model->failure);
  if (model->artifact != nullptr)
    check_fits(*model->artifact, point.precision, at_batch(model->builder->plan(), point.batch));
  SharedWork& shared = *states_[row].shared;
  make_workload(shared);
  return shared.work.value();
}

void CasePipeline::change_precision(size_t row, PreparedCase& prepared, Record& record) {
  const auto& [point, model, fingerprint] = rows_[row];
  auto& conversion = states_[row].shared->conversions[fmt::format("{} {} {}", point.backend,
                                                                  point.device, point.precision)];
  const Converted& converted =
      conversion
          .make([&] {
            return model->convert(point, Compilers::left_to_caller,
                                  options_.writes_model && !options_.axes.contains("batch"));
          })
          .value();
  const PrecisionChange& change = record.conversion.emplace(converted.change);
  append(prepared.changes, change.notes());
  record.warnings.add(change.warnings());
  record.warnings.add(converted.warnings);
  if (change.converted_nodes == 0) {
    prepared.config.precision = change.from;
    return;
  }
  prepared.config.model_path =
      prepared.converted.emplace(converted.model, runtimes_.scratch()).path();
  if (!converted.fault.empty()) refuse_to_save(record, converted.objection());
  prepared.conversion_fault = converted.error ? "" : converted.fault;
  append(prepared.changes, converted.notes);
  record.error_limit = options_.precision.error_limit(change.to, true);
  // Values that were only guessed at count where they show a fault.
  if (!change.speed_only && (converted.is_on_samples || converted.error > record.error_limit))
    prepared.conversion_error = converted.error;
  if (!change.speed_only && converted.is_on_samples)
    prepared.conversion_likeness = converted.likeness;
  if (change.to == Precision::int8 || !converted.error) return;
  const std::string error =
      fmt::format("in true {} arithmetic the error is up to {:.1e}", change.to, *converted.error);
  *converted.error <= record.error_limit ? prepared.changes.push_back(error)
                                         : record.warn(warning::half_error, error);
}

PreparedCase& CasePipeline::convert(size_t row, Record& record) {
  State& state = states_[row];
  if (state.prepared) return *state.prepared;
  const auto& [point, model, fingerprint] = rows_[row];
  const Model& graph = model->source->model();
  PreparedCase prepared{workload(row), options_.config_for(point), options_.cold_caches};
  prepared.arrivals = {point.rate, options_.has_even_arrivals, options_.inputs.options.seed};
  const Workload& work = *prepared.work;
  SessionConfig& config = prepared.config;
  config.runtime = runtimes_.runtime(point.backend);
  if (runtimes_.capabilities(point.backend).on(point.device).builds_engines) {
    prepared.engine_folder = std::make_unique<Scratch>();
    config.engine_folder = prepared.engine_folder->folder();
  }
  config.outputs = names_of(graph.graph.outputs);
  for (const InputRecord& input : work.fed) config.input_shapes[input.name] = input.shape;
  record.inputs = work.fed;
  record.likeness_limits = options_.precision.likeness_limits;
  record.warnings.add(model->warnings);
  record.warnings.add(work.warnings);
  state.is_compiled = false;
  if (model->artifact != nullptr) {
    config.artifact_path = model->artifact->path;
    record.error_limit = options_.precision.error_limit(point.precision, true);
    return state.prepared.emplace(std::move(prepared));
  }

  config.model_path = work.model_path;
  prepared.changes = work.changes;
  record.error_limit =
      options_.precision.error_limit(precision_of(graph), model->original != nullptr);
  if (point.precision != precision_of(graph)) {
    change_precision(row, prepared, record);
  } else if (is_quantised(point.precision) && model->calibration) {
    record.warn(warning::already_quantised);
  }
  if (model->source->format().is_operator) record.work = work_of(graph, work.plan);
  // Its operands are no longer of the sizes that were counted.
  if (record.work && prepared.converted) record.work->bytes = 0;
  return state.prepared.emplace(std::move(prepared));
}

// A file whose batch was rewritten names scratch files, so the original and the batch stand for it.
std::string CasePipeline::digest_of(size_t row) const {
  const PreparedCase& prepared = *states_[row].prepared;
  return prepared.converted ? prepared.converted->digest()
                            : rows_[row].model->source->digest() + prepared.work->rewrite_digest;
}

void CasePipeline::start_compiling(size_t row) {
  State& state = states_[row];
  PreparedCase& prepared = *state.prepared;
  const Capabilities& backend = runtimes_.capabilities(prepared.config.backend);
  if (!backend.compiles_ahead || !prepared.config.artifact_path.empty() || state.compiling) return;
  prepared.artifact = ScratchFile(runtimes_.scratch().new_path(backend.artifact_extension));
  state.compiling = std::make_unique<CachedCompilation>(runtimes_, cache_, prepared.config,
                                                        digest_of(row), prepared.artifact.path());
}

void CasePipeline::compile(size_t row, Record& record) {
  State& state = states_[row];
  PreparedCase& prepared = *state.prepared;
  if (prepared.engine_folder && prepared.config.artifact_path.empty())
    return build_engines(runtimes_, cache_, prepared.task(), digest_of(row), record);
  start_compiling(row);
  if (!state.compiling) return;
  std::exchange(state.compiling, nullptr)->finish(record);
  prepared.config.artifact_path = prepared.artifact.path();
}

void CasePipeline::compile_in_background(size_t row) {
  // A compiler that tunes times kernels, so nothing may run beside it.
  const auto tunes = [](const auto& runtime) {
    const auto trials = runtime.second.options.find("trials");
    return trials != runtime.second.options.end() && trials->second != "0";
  };
  if (runtimes_.capabilities(rows_[row].point.backend).compiles_side_by_side &&
      std::ranges::none_of(runtimes_.settings().runtimes, tunes)) {
    start_compiling(row);
  }
}

size_t CasePipeline::most_compiling() const {
  constexpr double bytes_for_each = 4096 * bytes_per_mb;
  // Some compilers choose their kernels by timing them.
  const auto must_be_alone = [&](const SweepPlan::Row& row) {
    const Capabilities& backend = runtimes_.capabilities(row.point.backend);
    return backend.compiles_for(row.point.device) && !backend.compiles_side_by_side;
  };
  if (std::ranges::any_of(rows_, must_be_alone)) return 1;
  const double room = std::min(static_cast<double>(runtimes_.host().cores()) / 2,
                               runtimes_.settings().limits.memory_bytes / bytes_for_each);
  return static_cast<size_t>(std::max(room, 1.0));
}

PreparedCase& CasePipeline::prepare(size_t row, Record& record) {
  State& state = states_[row];
  if (!state.prepared) check_device(row);
  PreparedCase& prepared = convert(row, record);
  if (!state.is_compiled) compile(row, record);
  state.is_compiled = true;
  if (!state.kernels && is_narrow(prepared.config.precision))
    state.kernels = look_at_kernels(runtimes_, prepared.task());
  if (state.kernels) check_has_kernels(record, *state.kernels);
  if (!state.later_calls) check_later_calls(row, record);
  return prepared;
}

void CasePipeline::score(size_t row, Record& record) {
  auto& evaluation = rows_[row].model->evaluation;
  if (!evaluation || record.accuracy) return;
  const PreparedCase& prepared = prepare(row, record);
  evaluation->score(prepared.config, *prepared.work, record);
}

void CasePipeline::finish(size_t row, Record& record) {
  State& state = states_[row];
  state.compiling.reset();
  state.prepared.reset();
  const auto shared = std::move(state.shared);
  if (record.summary)
    record.warnings.add(measurement_warnings(record.measurement, options_.effort));
  // A row that its format rules out has its own remedy, and may share a workload with one that ran.
  if (record.status == Status::ok || !shared || !shared->work.has_value() || format_obstacle(row))
    return;
  const std::string& advice = shared->work.value()->advice;
  if (!advice.empty()) record.reason += "; " + advice;
}

Seconds CasePipeline::time_left(std::span<const Record> records) const {
  Seconds left{0};
  for (const Record& record : records) {
    if (!record.complete)
      left +=
          infermeter::time_left(options_.effort.on_device(record.point.device), record.measurement);
  }
  return left;
}

}  // namespace infermeter
