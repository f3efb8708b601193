#include "commands/tune/tune_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "graph/core/editing.hpp"
#include "graph/core/graph.hpp"

namespace infermeter {
namespace {

// Batch 0 is the model's own.
constexpr std::string_view usual_batches = "0,1,2,4,8,16,32,64,128,256,512,1024";

bool has(const std::vector<std::string>& words, const std::string& word) {
  return std::ranges::count(words, word) > 0;
}

void check_request(const Runtimes& runtimes, const SweepOptions& options) {
  if (options.models.size() != 1) throw InputError("tune takes one model");
  if (backend_of_artifact(runtimes, path_for_batch(options.models.front(), 1))) {
    throw InputError(quote(options.models.front()) +
                     " is compiled already; tune the model that it was made from");
  }
  if (const std::string name = path_for_batch(options.models.front(), 1);
      !format_of(name).title.empty())
    ModelSource(name).require_onnx<InputError>("tune");
  for (const auto& [name, sizes] : options.dims) {
    if (sizes.size() > 1)
      throw InputError("tune takes one size for --dim " + quote(name) + "; run it once for each");
  }
  if (options.precision.max_drop && options.data.data.empty()) {
    throw InputError("--max-drop needs --data FILE, on which the accuracy is measured");
  }
}

bool is_untuned(const Runtimes& runtimes, const std::string& backend) {
  if (!runtimes.capabilities(backend).needs_tuning) return false;
  const auto own = runtimes.settings().runtimes.find(backend);
  return own == runtimes.settings().runtimes.end() ||
         (!own->second.options.contains("trials") && !own->second.options.contains("database"));
}

}  // namespace

TunePlan::TunePlan(Runtimes& runtimes, SweepOptions options, Goal goal)
    : runtimes_(runtimes), options_(std::move(options)) {
  check_request(runtimes, options_);
  SpaceRequest request{.goal = goal,
                       .given = options_.axes,
                       .cores = runtimes.host().cores(),
                       .machine = runtimes.host().machine(),
                       .can_calibrate = !options_.precision.lacks_calibration(),
                       .gpu = options_.gpu,
                       .backends = runtimes.settings().capabilities};

  for (const char* axis : {"precision", "threads", "streams"}) options_.axes.erase(axis);
  choose_places(request.given);
  // A CPU's inputs and outputs are on the host, so a GPU that competes with it must fetch them too.
  if (options_.axes.at("device").size() > 1 && !options_.gpu.transfers_given)
    options_.gpu.time_transfers = true;
  // The conversion keeps to the drop as well, but only if it has labels of its own to do that by.
  const auto max_drop = std::exchange(options_.precision.max_drop, std::nullopt);
  plan_batches(goal);
  const PlannedModel& model = *sweep_->rows().front().model;
  if (model.calibration && model.calibration->has_labels()) sweep_->set_max_drop(max_drop);

  request.has_convolutions = false;
  for_each_node(model.source->model().graph,
                [&](const Node& node) { request.has_convolutions |= contains(node.op, "Conv"); });
  const int64_t own_batch = model.builder ? model.builder->default_batch() : 1;
  for (const Case& place : places_) {
    std::vector<Case> cases;
    for (const SweepPlan::Row& row : sweep_->rows()) {
      if (row.point.backend == place.backend && row.point.device == place.device)
        cases.push_back(row.point);
    }
    std::ranges::sort(cases, {}, [&](const Case& point) {
      return std::pair(goal == Goal::throughput && point.batch != own_batch, point.batch);
    });
    std::ranges::move(cases, std::back_inserter(request.targets));
  }
  Space laid_out = lay_out_space(request);
  space_.cases = std::move(laid_out.cases);
  space_.compiled = std::move(laid_out.compiled);
  std::ranges::move(laid_out.skipped, std::back_inserter(space_.skipped));
}

void TunePlan::choose_places(const AxisValues& given) {
  const std::vector<std::string>& known = runtimes_.settings().backends;
  const std::vector<std::string> named =
      given.contains("backend") ? given.at("backend") : std::vector<std::string>{"all"};
  runtimes_.check_names(named);
  for (const std::string& backend : known) {
    const bool is_named = has(named, backend);
    if (!is_named && !has(named, "all")) continue;
    const Capabilities& can = runtimes_.capabilities(backend);
    if (can.reads.empty()) {
      space_.skipped.emplace_back("eager PyTorch, which runs no file that could be saved");
      continue;
    }
    const auto& probe = runtimes_.availability(backend).probe;
    std::vector<std::string> devices = {can.default_device};
    if (probe && has(probe->devices, "cuda") && !has(devices, "cuda")) devices.emplace_back("cuda");
    if (probe && probe->obstacles.contains("cuda") && !given.contains("device"))
      space_.skipped.push_back(fmt::format("{} on cuda: {}", backend, probe->obstacles.at("cuda")));
    if (given.contains("device")) devices = given.at("device");
    for (const std::string& device : devices) {
      if (!is_named && !(probe && has(probe->devices, device))) continue;
      if (!is_named && is_untuned(runtimes_, backend)) {
        const std::string why =
            backend + ", which is far slower untuned; pass --tune-trials or --tune-database";
        if (!has(space_.skipped, why)) space_.skipped.push_back(why);
      } else {
        places_.push_back({.backend = backend, .device = device});
      }
    }
  }
  // Its row will say what is missing.
  if (places_.empty()) {
    places_.push_back({.backend = default_backend,
                       .device = given.contains("device") ? given.at("device")[0] : "cpu"});
  }
  std::vector<std::string>& backends = options_.axes["backend"] = {};
  std::vector<std::string>& devices = options_.axes["device"] = {};
  for (const Case& place : places_) {
    if (!has(backends, place.backend)) backends.push_back(place.backend);
    if (!has(devices, place.device)) devices.push_back(place.device);
  }
}

void TunePlan::plan_batches(Goal goal) {
  if (goal == Goal::throughput && !options_.axes.contains("batch")) {
    options_.axes["batch"] = split(usual_batches, ",");
    try {
      sweep_.emplace(runtimes_, options_);
      return;
    } catch (const InputError&) {
      // A --dim may have set the batch. Any other fault will show again.
      options_.axes.erase("batch");
    }
  }
  sweep_.emplace(runtimes_, options_);
}

}  // namespace infermeter
