#include "prepare/sweep_plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/lists.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "prepare/scoring/output_tally.hpp"
#include "prepare/workload/like_inputs.hpp"

namespace infermeter {

namespace {

// A runtime that is installed, but has none of the devices that the sweep would ask of it, is not.
bool is_usable(Runtimes& runtimes, const SweepOptions& options, const std::string& backend) {
  std::vector<std::string> devices = {runtimes.capabilities(backend).default_device};
  if (options.axes.contains("device")) devices = options.axes.at("device");
  return std::ranges::any_of(devices, [&](const std::string& device) {
    Record trial{.point = {.backend = backend, .device = device, .threads = 1}};
    return attempt(trial, [&] { runtimes.check_device(options.config_for(trial.point)); });
  });
}

void check_batch_dims(const Case& point, const WorkloadBuilder& builder) {
  const auto& inputs = builder.source().model().graph.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto axis = builder.first_plan().inputs[i].batch_axis;
    if (!axis || !inputs[i].dims) continue;
    const auto given = point.dims.find((*inputs[i].dims)[*axis].name);
    if (given == point.dims.end() || given->second == point.batch) continue;
    throw InputError("--dim " + quote(given->first) + " and --batch both set the batch; keep one");
  }
}

// A back end that reads no file runs the caller's own module, which no conversion changes.
std::vector<Case> without_idle_axes(const Runtimes& runtimes, const std::vector<Case>& cases) {
  std::vector<Case> kept;
  for (Case point : cases) {
    if (!point.backend.empty() && runtimes.capabilities(point.backend).reads.empty()) {
      point.precision = Precision::unset;
      point.streams = Case{}.streams;
      if (has(kept, point)) continue;
    }
    kept.push_back(std::move(point));
  }
  return kept;
}

}  // namespace

SweepPlan::SweepPlan(Runtimes& runtimes, SweepOptions asked)
    : runtimes_(runtimes), options_(std::move(asked)) {
  const SweepOptions& options = options_;
  AxisValues axes = options.axes;
  axes["backend"] = choose_backends();
  const std::vector<Case> cases =
      without_idle_axes(runtimes, expand({}, axes, options.dims, options.shapes));
  const int64_t cores = runtimes.host().cores();
  std::vector<Case> points;
  std::vector<const Model*> models;
  for (const std::string& name : options.models) {
    for (Case point : cases) {
      point.model = name;
      if (point.threads == 0) point.threads = std::max<int64_t>(cores / point.streams, 1);
      const Model* model = &source_for(points.emplace_back(with_defaults(point))).model->model();
      add_new(models, model);
    }
  }
  InputOptions named = options.inputs.options;
  named.dims = cases.front().dims;
  if (std::ranges::none_of(sources_,
                           [](const auto& entry) { return entry.second.failure != nullptr; })) {
    check_option_names(models, named);
  }
  watch("", options.data.files());
  watch("", options.precision.calibration.files());
  for (size_t row = 0; options.paired && row < cases.size(); ++row)
    plan_pair(points[row], points[cases.size() + row]);
  for (Case& point : points) add_row(std::move(point), cases.size());
}

Record SweepPlan::blank_record(size_t row) const {
  return {
      .point = rows_[row].point, .fingerprint = rows_[row].fingerprint, .digests = digests_[row]};
}

void SweepPlan::watch(const std::string& owner, const std::vector<Path>& files) {
  for (const Path& file : files) runtimes_.watched().add(owner, file);
  append(files_, files);
}

Case SweepPlan::with_defaults(Case point) const {
  const auto own = backend_of_artifact(runtimes_, path_for_batch(point.model, point.batch));
  if (point.backend.empty())
    point.backend = own.value_or(runtimes_.reader_of(format_of(point.model).name));
  if (own && own != point.backend) {
    throw InputError(fmt::format("{} is an artifact of {}, which {} cannot load; drop --backend",
                                 quote(point.model), *own, point.backend));
  }
  if (point.device.empty()) point.device = runtimes_.capabilities(point.backend).default_device;
  return point;
}

SweepPlan::Source& SweepPlan::source_for(const Case& point) {
  const std::string path = path_for_batch(point.model, point.batch);
  const bool is_artifact = backend_of_artifact(runtimes_, path).has_value();
  // An artifact may load on one device and not on another.
  Source& source = sources_[is_artifact ? path + " " + point.device : path];
  if (source.model) return source;
  // Before it is read, so that no change can fall in between.
  runtimes_.watched().add(point.model, path);
  if (!is_artifact) {
    source.model.emplace(path);
  } else {
    files_.emplace_back(path);
    try {
      source.artifact = open_artifact(runtimes_, path, options_.config_for(point));
    } catch (const CaseFailure&) {
      source.failure = std::current_exception();
    }
    if (options_.source.empty())
      source.model = ModelSource::outline(path, source.artifact.value_or(Artifact{}).signature);
    if (!source.model) source.model.emplace(path_for_batch(options_.source, point.batch));
  }
  watch(point.model, source.model->files());
  return source;
}

ModelSource* SweepPlan::original_for(const Case& point) {
  if (options_.source.empty()) return nullptr;
  const std::string path = path_for_batch(options_.source, point.batch);
  if (same_file(path, path_for_batch(point.model, point.batch))) return nullptr;
  const auto [entry, is_new] = originals_.try_emplace(path, path);
  if (is_new) watch("", entry->second.files());
  return &entry->second;
}

std::vector<std::string> SweepPlan::choose_backends() {
  const auto& known = runtimes_.settings().backends;
  if (!options_.axes.contains("backend")) return {};
  const auto& asked = options_.axes.at("backend");
  runtimes_.check_names(asked);
  if (!has(asked, "all")) return asked;
  std::vector<std::string> chosen = known;
  std::erase_if(chosen, [&](const std::string& name) {
    return !has(asked, name) && !is_usable(runtimes_, options_, name);
  });
  // With none available, each row says how to get its runtime.
  return chosen.empty() ? known : chosen;
}

PlannedModel& SweepPlan::plan_model(const Case& point, const Case* twin) {
  const std::string path = path_for_batch(point.model, point.batch);
  Source& source = source_for(point);
  const int64_t inputs_batch = options_.inputs.depends_on_batch() ? point.batch : 0;
  const auto [entry, is_new] = models_.try_emplace(
      {&source, inputs_batch, point.dims, point.shapes}, runtimes_, options_, *source.model);
  PlannedModel& model = entry->second;
  if (!is_new) return model;

  if (!inputs_.contains(inputs_batch)) {
    std::vector<Path> files;
    inputs_[inputs_batch] = options_.inputs.load(inputs_batch, files);
    watch("", files);
  }
  InputOptions inputs = inputs_.at(inputs_batch);
  inputs.dims = point.dims;
  for (const auto& [name, shape] : point.shapes) inputs.shapes[name] = shape;
  if (twin != nullptr)
    share_input_options(source.model->model(), source_for(*twin).model->model(), inputs);
  if (path != point.model && (!source.artifact || source.model->is_outline()))
    inputs.file_batch = point.batch;
  if (source.artifact) model.artifact = &*source.artifact;
  if (!source.artifact && !source.failure) model.original = original_for(point);
  model.failure = source.failure;
  try {
    if (!model.failure) model.plan(std::move(inputs));
  } catch (const UnsupportedError&) {
    model.failure = std::current_exception();
  } catch (const InputError& error) {
    if (sources_.size() == 1) throw;
    throw InputError(fmt::format("for {}: {}", quote(path), error.what()));
  }
  return model;
}

void SweepPlan::plan_pair(const Case& a, const Case& b) {
  throw_if_interrupted();
  PlannedModel& first = plan_model(a, &b);
  PlannedModel& second = plan_model(b, &a);
  if (&first != &second && first.builder && second.builder)
    share_sizes(*first.builder, *second.builder);
}

// A setting adds text only when it is not at its default, so that a saved result stays resumable
// as settings are added.
std::string SweepPlan::fingerprint(const Case& point, PlannedModel& model) {
  if (!runtimes_.availability(point.backend).probe) return "";
  const RunIdentity run = runtimes_.identify(options_.config_for(point));
  std::string text = fmt::format("{} {} {} {} {}", model.source->digest(), run.runtime,
                                 run.op_libraries, options_.optimization, model.inputs_fingerprint);
  if (model.builder && !model.builder->taken_shapes().empty())
    text += fmt::format("{}", model.builder->taken_shapes());
  if (model.artifact != nullptr) text += model.artifact->digest;
  text += run.device;
  if (point.precision != precision_of(model.source->model())) {
    text += options_.precision.fingerprint() + model.calibration_fingerprint;
  }
  if (const GpuSettings& gpu = options_.gpu; is_accelerator(point.device)) {
    text += fmt::format(" {} {} {} {} {}", gpu.index, gpu.time_transfers, gpu.pinned,
                        gpu.cuda_graph, gpu.tf32);
    if (gpu.channels_last) text += " channels last";
  }
  text += options_.precision.judging_fingerprint();
  if (const auto& realtime = options_.realtime)
    text += fmt::format(" {} {} {}", realtime->name, realtime->rate, realtime->axis.value_or(-1));
  if (point.rate > 0) {
    const LatencyLimit limit = options_.effort.limit.value_or(LatencyLimit{});
    text += fmt::format(" {} {} {}", options_.has_even_arrivals, limit.ms, limit.percentile);
  }
  return digest(Blob(options_.cold_caches ? text + " cold" : text));
}

Digests SweepPlan::digests_of(const Case& point, PlannedModel& model) {
  Digests digests{.model = model.source->digest()};
  if (model.data) digests.data = model.data->files_digest();
  if (model.original != nullptr) digests.source = model.original->digest();
  if (model.artifact != nullptr) {
    if (!model.source->is_outline()) digests.source = digests.model;
    digests.model = model.artifact->digest;
  }
  if (runtimes_.availability(point.backend).probe)
    digests.runtime = runtimes_.identify(options_.config_for(point)).build;
  return digests;
}

void SweepPlan::add_row(Case point, size_t cases) {
  throw_if_interrupted();
  PlannedModel& model = plan_model(point);
  if (point.batch > 0 && model.builder) check_batch_dims(point, *model.builder);
  // Both sides of a comparison run at the batch of the first.
  if (point.batch == 0 && options_.paired && rows_.size() >= cases)
    point.batch = rows_[rows_.size() - cases].point.batch;
  if (point.batch == 0) point.batch = model.builder ? model.builder->default_batch() : 1;
  if (point.precision == Precision::unset) {
    point.precision =
        model.artifact != nullptr ? model.artifact->precision : precision_of(model.source->model());
  }
  if (!model.failure) {
    check_output_names(model.source->model(), options_.precision.output_names);
    if (options_.realtime) check_realtime(model.source->model(), *options_.realtime);
  }
  rows_.push_back({point, &model, fingerprint(point, model)});
  digests_.push_back(digests_of(point, model));
}

}  // namespace infermeter
