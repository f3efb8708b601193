#include "jobs/sweep_plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/host.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"

namespace infermeter {

namespace {

void check_batch_dims(const Case& point, const Setup& setup) {
  const auto& inputs = setup.subject().model().graph.inputs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto axis = setup.first_plan().inputs[i].batch_axis;
    if (!axis || !inputs[i].dims) continue;
    const auto given = point.dims.find((*inputs[i].dims)[*axis].name);
    if (given == point.dims.end() || given->second == point.batch) continue;
    throw InputError("--dim " + quote(given->first) + " and --batch both set the batch; keep one");
  }
}

}  // namespace

SweepPlan::SweepPlan(Lab& lab, const SweepOptions& options) : lab_(lab), options_(options) {
  AxisValues axes = options.axes;
  axes["backend"] = choose_backends();
  const Case base{.backend = "ort", .device = "cpu", .threads = default_threads(allowed_cpus())};
  const std::vector<Case> cases = expand(base, axes, options.dims);

  std::vector<const Model*> models;
  for (const std::string& name : options.models) {
    for (const Case& point : cases) {
      const std::string path = path_for_batch(name, point.batch);
      const auto [subject, is_new] = subjects_.try_emplace(path, path);
      if (!is_new) continue;
      models.push_back(&subject->second.model());
      std::ranges::move(subject->second.files(), std::back_inserter(files_));
    }
  }
  InputOptions named = options.inputs.options;
  named.dims = cases.front().dims;
  check_option_names(models, named);

  for (const std::string& name : options.models) {
    for (Case point : cases) {
      point.model = name;
      add_row(std::move(point), cases.size());
    }
  }
}

std::vector<std::string> SweepPlan::choose_backends() {
  const auto& known = lab_.settings().backends;
  if (!options_.axes.contains("backend")) return {};
  const auto& asked = options_.axes.at("backend");
  for (const std::string& name : asked) {
    if (name == "all" || std::ranges::count(known, name) > 0) continue;
    throw InputError(fmt::format("--backend {} is not known; choose from {} or all", quote(name),
                                 join(known, ", ")));
  }
  if (std::ranges::count(asked, "all") == 0) return asked;
  std::vector<std::string> chosen = known;
  std::erase_if(chosen, [&](const std::string& name) {
    return !lab_.availability(name).probe && std::ranges::count(asked, name) == 0;
  });
  // With none available, each row says how to get its runtime.
  return chosen.empty() ? known : chosen;
}

PlannedModel& SweepPlan::plan_model(const Case& point) {
  const std::string path = path_for_batch(point.model, point.batch);
  const int64_t inputs_batch = options_.inputs.depends_on_batch() ? point.batch : 0;
  PlannedModel& model = models_[{path, inputs_batch, point.dims}];
  if (model.subject != nullptr) return model;

  if (!inputs_.contains(inputs_batch))
    inputs_[inputs_batch] = options_.inputs.load(inputs_batch, files_);
  InputOptions inputs = inputs_.at(inputs_batch);
  inputs.dims = point.dims;
  if (path != point.model) inputs.file_batch = point.batch;
  model.subject = &subjects_.at(path);
  model.inputs_fingerprint = fingerprint_of(inputs);
  try {
    model.setup.emplace(lab_, *model.subject, std::move(inputs));
  } catch (const UnsupportedError&) {
    model.failure = std::current_exception();
  } catch (const InputError& error) {
    if (subjects_.size() == 1) throw;
    throw InputError(fmt::format("for {}: {}", quote(path), error.what()));
  }
  return model;
}

void SweepPlan::add_row(Case point, size_t cases) {
  throw_if_interrupted();
  PlannedModel& model = plan_model(point);
  if (point.batch > 0 && model.setup) check_batch_dims(point, *model.setup);
  // Both sides of a comparison run at the batch of the first.
  if (point.batch == 0 && options_.paired && rows_.size() >= cases)
    point.batch = rows_[rows_.size() - cases].point.batch;
  if (point.batch == 0) point.batch = model.setup ? model.setup->default_batch() : 1;
  if (point.precision.empty()) point.precision = precision_of(model.subject->model());
  std::string fingerprint;
  if (const auto& probe = lab_.availability(point.backend).probe) {
    const RuntimeSettings runtime = lab_.runtime(point.backend);
    fingerprint = digest(Blob(fmt::format("{} {} {} {} {} {}", model.subject->digest(),
                                          probe->version, runtime.options, runtime.op_libraries,
                                          options_.optimization, model.inputs_fingerprint)));
  }
  rows_.push_back({std::move(point), &model, fingerprint});
}

}  // namespace infermeter
