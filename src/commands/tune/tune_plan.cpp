#include "commands/tune/tune_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"

namespace infermeter {
namespace {

// Batch 0 is the model's own.
constexpr std::string_view usual_batches = "0,1,2,4,8,16,32,64,128,256,512,1024";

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
  if (expand({}, {}, {}, options.shapes).size() > 1)
    throw InputError("tune takes one --shape for each input; run it once for each");
}

bool is_untuned(const Runtimes& runtimes, const std::string& backend) {
  if (!runtimes.capabilities(backend).needs_tuning) return false;
  const auto own = runtimes.settings().runtimes.find(backend);
  return own == runtimes.settings().runtimes.end() ||
         (!own->second.options.contains("trials") && !own->second.options.contains("database"));
}

// Back ends with their devices; the first is the default.
std::vector<Case> choose_places(Runtimes& runtimes, const AxisValues& given,
                                std::vector<std::string>& skipped) {
  const std::vector<std::string> named =
      given.contains("backend") ? given.at("backend") : std::vector<std::string>{"all"};
  runtimes.check_names(named);
  std::vector<Case> places;
  for (const std::string& backend : runtimes.settings().backends) {
    const bool is_named = has(named, backend);
    if (!is_named && !has(named, "all")) continue;
    const Capabilities& can = runtimes.capabilities(backend);
    if (can.reads.empty()) {
      skipped.emplace_back("eager PyTorch, which runs no file that could be saved");
      continue;
    }
    const auto& probe = runtimes.availability(backend).probe;
    std::vector<std::string> devices = {can.default_device};
    if (probe && has(probe->devices, "cuda")) add_new(devices, "cuda");
    if (probe && probe->obstacles.contains("cuda") && !given.contains("device"))
      skipped.push_back(fmt::format("{} on cuda: {}", backend, probe->obstacles.at("cuda")));
    if (given.contains("device")) devices = given.at("device");
    for (const std::string& device : devices) {
      if (!is_named && !(probe && has(probe->devices, device))) continue;
      if (!is_named && is_untuned(runtimes, backend)) {
        add_new(skipped,
                backend + ", which is far slower untuned; pass --tune-trials or --tune-database");
      } else {
        places.push_back({.backend = backend, .device = device});
      }
    }
  }
  // Its row will say what is missing.
  if (places.empty()) {
    places.push_back({.backend = default_backend,
                      .device = given.contains("device") ? given.at("device")[0] : "cpu"});
  }
  return places;
}

std::unique_ptr<SweepPlan> plan_batches(Runtimes& runtimes, SweepOptions options, Goal goal) {
  if (goal == Goal::throughput && !options.axes.contains("batch")) {
    options.axes["batch"] = split(usual_batches, ",");
    try {
      return std::make_unique<SweepPlan>(runtimes, options);
    } catch (const InputError&) {
      // A --dim may have set the batch. Any other fault will show again.
      options.axes.erase("batch");
    }
  }
  return std::make_unique<SweepPlan>(runtimes, options);
}

}  // namespace

TunePlan plan_tuning(Runtimes& runtimes, SweepOptions options, Goal goal) {
  check_request(runtimes, options);
  options.writes_model = true;
  options.inputs.options.keeps_sizes_open = true;
  SpaceRequest request{.goal = goal,
                       .given = options.axes,
                       .cores = runtimes.host().cores(),
                       .machine = runtimes.host().machine(),
                       .can_calibrate = !options.precision.lacks_calibration(),
                       .gpu = options.gpu,
                       .backends = runtimes.settings().capabilities};
  std::vector<std::string> skipped;
  const std::vector<Case> places = choose_places(runtimes, request.given, skipped);
  for (const char* axis : {"backend", "device", "precision", "threads", "streams"})
    options.axes.erase(axis);
  for (const Case& place : places) {
    add_new(options.axes["backend"], place.backend);
    add_new(options.axes["device"], place.device);
  }
  // A CPU's inputs and outputs are on the host, so a GPU that competes with it must fetch them too.
  if (options.axes.at("device").size() > 1 && !options.gpu.transfers_given)
    options.gpu.time_transfers = true;
  // The conversion keeps to the drop as well, but only if it has labels of its own to do that by.
  const auto max_drop = std::exchange(options.precision.max_drop, std::nullopt);
  std::unique_ptr<SweepPlan> sweep = plan_batches(runtimes, options, goal);
  const PlannedModel& model = *sweep->rows().front().model;
  if (model.calibration && model.calibration->has_labels()) {
    sweep->set_max_drop(max_drop);
  } else if (max_drop && options.data.data.empty()) {
    throw InputError(
        "--max-drop needs labels to measure the accuracy by; pass --data FILE, or "
        "--calibration-data that has them");
  }

  request.has_convolutions = false;
  for_each_node(model.source->model().graph,
                [&](const Node& node) { request.has_convolutions |= contains(node.op, "Conv"); });
  const int64_t own_batch = model.builder ? model.builder->default_batch() : 1;
  for (const Case& place : places) {
    std::vector<Case> cases;
    for (const SweepPlan::Row& row : sweep->rows()) {
      if (row.point.backend == place.backend && row.point.device == place.device)
        cases.push_back(row.point);
    }
    std::ranges::sort(cases, {}, [&](const Case& point) {
      return std::pair(goal == Goal::throughput && point.batch != own_batch, point.batch);
    });
    append(request.targets, std::move(cases));
  }
  Space space = lay_out_space(request);
  space.skipped.insert(space.skipped.begin(), skipped.begin(), skipped.end());
  return {std::move(sweep), std::move(space), request.given.contains("batch")};
}

}  // namespace infermeter
