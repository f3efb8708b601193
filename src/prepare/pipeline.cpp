#include "prepare/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/host.hpp"
#include "base/text.hpp"
#include "graph/core/cost.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/shapes.hpp"
#include "prepare/workload/like_inputs.hpp"
#include "sources/paddle_source.hpp"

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
  std::ranges::move(names_of(model.graph.outputs), std::back_inserter(values));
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
    if (std::ranges::equal(fed, port.shape,
                           [](int64_t size, int64_t own) { return own < 0 || size == own; }))
      continue;
    throw UnsupportedError(
        fmt::format("the artifact was compiled for {} of {}, not {}; compile one for each batch, "
                    "with {{batch}} in its name",
                    quote(port.name), format_shape(port.shape), format_shape(fed)));
  }
}

}  // namespace

Preparer::Preparer(Runtimes& runtimes, const SweepOptions& options, const SweepPlan& plan)
    : runtimes_(runtimes), options_(options), plan_(plan), cache_(options.cache) {
  std::map<std::pair<PlannedModel*, int64_t>, std::shared_ptr<SharedWork>> by_size;
  for (const SweepPlan::Row& row : plan.rows()) {
    auto& work = by_size[{row.model, row.point.batch}];
    if (!work) {
      work = std::make_shared<SharedWork>();
      work->row = work_.size();
      const size_t side = plan.rows().size() / 2;
      if (options.paired && work->row >= side) work->leader = work_[work->row - side];
    }
    work_.push_back(work);
  }
}

void Preparer::check_device(size_t row, Record& record) {
  const auto& [point, model, fingerprint] = plan_.rows()[row];
  if (model->artifact == nullptr && is_paddle(*model->source)) {
    if (const auto obstacle = paddle_obstacle(*model->source, point))
      throw UnsupportedError(*obstacle);
  }
  SessionConfig config = options_.config_for(point);
  config.runtime = runtimes_.runtime(config.backend);
  if (model->failure && model->source->is_outline()) std::rethrow_exception(model->failure);
  runtimes_.check_device(config);
  if (options_.cold_caches && is_accelerator(config.device)) {
    throw UnsupportedError("infermeter can empty a CPU's caches only; drop --caches cold");
  }
  if (config.gpu.channels_last && is_accelerator(config.device) &&
      (config.backend != "ort" || config.device != "cuda")) {
    throw UnsupportedError("only ort on cuda lets its layout be chosen; drop --channels-last");
  }
  if (record.point.streams > 1 && options_.cold_caches) {
    throw UnsupportedError("streams refill one another's caches; drop --caches cold or --streams");
  }
  for (const std::string& warning : runtimes_.availability(config.backend).probe->warnings)
    record.warn(warning);
}

void Preparer::make_workload(SharedWork& shared) {
  const auto& [point, model, fingerprint] = plan_.rows()[shared.row];
  if (shared.work || shared.failure || model->failure) return;
  const auto leader = std::move(shared.leader);
  if (leader) make_workload(*leader);
  try {
    Workload work = model->builder->workload(point.batch);
    if (leader && leader->work) share_values(*leader->work, *model->builder, work);
    shared.work = std::make_shared<const Workload>(std::move(work));
  } catch (const std::exception&) {
    shared.failure = std::current_exception();
  }
}

std::shared_ptr<const Workload> Preparer::workload(size_t row) {
  const auto& [point, model, fingerprint] = plan_.rows()[row];
  if (model->failure) std::rethrow_exception(model->failure);
  if (model->artifact != nullptr)
    check_fits(*model->artifact, point.precision, at_batch(model->builder->plan(), point.batch));
  SharedWork& shared = *work_[row];
  make_workload(shared);
  if (shared.failure) std::rethrow_exception(shared.failure);
  return shared.work;
}

void Preparer::convert(PlannedModel& model, Prepared& prepared, Record& record) {
  const Converted converted = model.variants->convert(record.point);
  const PrecisionChange& change = record.conversion.emplace(converted.change);
  std::ranges::move(change.notes(), std::back_inserter(prepared.changes));
  for (const std::string& warning : change.warnings()) record.warn(warning);
  for (const std::string& warning : converted.warnings) record.warn(warning);
  if (change.converted_nodes == 0) {
    prepared.config.precision = change.from;
    return;
  }
  prepared.config.model_path =
      prepared.converted.emplace(converted.model, runtimes_.scratch()).path();
  record.error_limit = options_.precision.error_limit(change.to, true);
  if (change.to == Precision::int8 || !converted.error) return;
  const std::string error =
      fmt::format("in true {} arithmetic the error is up to {:.1e}", change.to, *converted.error);
  *converted.error <= record.error_limit ? prepared.changes.push_back(error)
                                         : record.warn(error + "; pass --max-error");
}

Prepared Preparer::prepare(size_t row, Record& record) {
  PlannedModel& model = *plan_.rows()[row].model;
  Prepared prepared{.work = workload(row),
                    .config = options_.config_for(record.point),
                    .cold_caches = options_.cold_caches};
  const Workload& work = *prepared.work;
  SessionConfig& config = prepared.config;
  config.runtime = runtimes_.runtime(config.backend);
  if (builds_engines(config.device)) {
    prepared.engine_folder = std::make_unique<Scratch>();
    config.engine_folder = prepared.engine_folder->folder();
  }
  config.outputs = names_of(model.source->model().graph.outputs);
  for (const InputRecord& input : work.fed) config.input_shapes[input.name] = input.shape;
  record.inputs = work.fed;
  record.error_limit = options_.precision.error_limit(precision_of(model.source->model()), false);
  for (const std::string& warning : model.warnings) record.warn(warning);
  for (const std::string& warning : work.warnings) record.warn(warning);
  if (model.artifact != nullptr) {
    config.artifact_path = model.artifact->path;

    record.error_limit = options_.precision.error_limit(record.point.precision, true);
    return prepared;
  }
  config.model_path = work.model_path;
  prepared.changes = work.changes;
  if (record.point.precision != precision_of(model.source->model())) {
    convert(model, prepared, record);
  } else if (record.point.precision == Precision::int8 && model.calibration) {
    record.warn(
        "the model is already quantised, so it runs as it is; to calibrate it, pass its float32 "
        "original");
  }
  if (model.source->is_operator()) record.work = work_of(model.source->model(), work.plan);
  // Its operands are no longer of the sizes that were counted.
  if (record.work && prepared.converted) record.work->bytes = 0;
  return prepared;
}

// A file whose batch was rewritten names scratch files, so the original and the batch stand for it.
std::string Preparer::digest_of(size_t row, const Prepared& prepared) const {
  return prepared.converted
             ? prepared.converted->digest()
             : plan_.rows()[row].model->source->digest() + prepared.work->rewrite_digest;
}

void Preparer::start_compiling(size_t row, Prepared& prepared) {
  const SessionConfig& config = prepared.config;
  const Capabilities& traits = runtimes_.settings().capabilities.at(config.backend);
  if (!traits.compiles_ahead || !config.artifact_path.empty() || prepared.compiling) return;
  prepared.artifact = ScratchFile(runtimes_.scratch().new_path(traits.artifact_extension));
  prepared.compiling = std::make_unique<CachedCompilation>(
      runtimes_, cache_, config, digest_of(row, prepared), prepared.artifact.path());
}

void Preparer::compile(size_t row, Prepared& prepared, Record& record) {
  if (prepared.engine_folder && prepared.config.artifact_path.empty())
    return build_engines(runtimes_, cache_, prepared.task(), digest_of(row, prepared), record);
  start_compiling(row, prepared);
  if (!prepared.compiling) return;
  std::exchange(prepared.compiling, nullptr)->finish(record);
  prepared.config.artifact_path = prepared.artifact.path();
}

void Preparer::compile_in_background(size_t row, Prepared& prepared) {
  // A compiler that tunes times kernels, so nothing may run beside it.
  const auto tunes = [](const auto& runtime) {
    const auto trials = runtime.second.options.find("trials");
    return trials != runtime.second.options.end() && trials->second != "0";
  };
  if (runtimes_.settings().capabilities.at(prepared.config.backend).compiles_side_by_side &&
      std::ranges::none_of(runtimes_.settings().runtimes, tunes)) {
    start_compiling(row, prepared);
  }
}

size_t Preparer::most_compiling() const {
  constexpr double bytes_for_each = 4096 * bytes_per_mb;
  // Some compilers choose their kernels by timing them.
  const auto must_be_alone = [&](const SweepPlan::Row& row) {
    const Capabilities& traits = runtimes_.settings().capabilities.at(row.point.backend);
    return builds_engines(row.point.device) ||
           (traits.compiles_ahead && !traits.compiles_side_by_side);
  };
  if (std::ranges::any_of(plan_.rows(), must_be_alone)) return 1;
  const double room = std::min(default_threads(allowed_cpus()) / 2.0,
                               runtimes_.settings().limits.memory_bytes / bytes_for_each);
  return static_cast<size_t>(std::max(room, 1.0));
}

std::string Preparer::release(size_t row) {
  const auto shared = std::move(work_[row]);
  const auto& [point, model, fingerprint] = plan_.rows()[row];
  // Such a row has its own remedy, and may share its workload with one that ran.
  if (is_paddle(*model->source) && paddle_obstacle(*model->source, point)) return "";
  return shared && shared->work ? shared->work->advice : "";
}

}  // namespace infermeter
