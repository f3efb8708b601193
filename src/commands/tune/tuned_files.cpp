#include "commands/tune/tuned_files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
#include "commands/output_paths.hpp"
#include "commands/tune/privacy.hpp"
#include "commands/tune/sample_call.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "graph/transform/optional_inputs.hpp"
#include "result/warning_kinds.hpp"
#include "tune/programs.hpp"

namespace infermeter {
namespace {

namespace fs = std::filesystem;

const std::string onnx_file = "tuned.onnx";
const std::string inputs_file = "inputs.bin";
const std::string outputs_file = "outputs.bin";
// Another processor may sum in another order, whatever --max-error says.
constexpr double tightest_check = 1e-3;
// A budget of likeness lifts a row's limit on the error, but the programs can check nothing else.
constexpr double check_under_a_budget = 0.15;

// Returns the names of the files, the one to load first.
std::vector<std::string> write_model(const ModelSource& source, const ModelFile& file,
                                     const SessionConfig& config, const Path& folder,
                                     FileGroup& files) {
  std::vector<std::string> names = {onnx_file};
  if (file.external_files.empty() && !source.feeds_optional_inputs()) {
    files.add(folder / onnx_file).write(file.bytes);
  } else {
    const bool has_weights = keeps_weights_outside(source, file.model);
    if (has_weights) {
      check_weights_path(folder / onnx_file, {});
      names.push_back(weights_path(folder / onnx_file).filename());
    }
    Model model = file.model;
    keep_optional_inputs(source.original().graph, model.graph);
    add_model(files, model, has_weights, folder / onnx_file);
  }
  if (!config.artifact_path.empty()) {
    names.insert(names.begin(), "tuned" + Path(config.artifact_path).extension().string());
    files.add(folder / names.front()).write(map_file(config.artifact_path));
  }
  return names;
}

std::string library_file(size_t index) { return fmt::format("op_library_{}.so", index + 1); }

// Links that files are about to replace, in place of being written through.
class RemovedLinks {
 public:
  RemovedLinks() = default;
  RemovedLinks(const RemovedLinks&) = delete;
  RemovedLinks& operator=(const RemovedLinks&) = delete;
  // Those whose places were not taken come back.
  ~RemovedLinks() {
    std::error_code taken;
    for (const auto& [link, target] : targets_) fs::create_symlink(target, link, taken);
  }

  void remove(const Path& path) {
    if (!fs::is_symlink(path)) return;
    targets_[path] = fs::read_symlink(path);
    fs::remove(path);
  }

 private:
  std::map<Path, Path> targets_;
};

bool has_fixed_outputs(const Model& model, const Workload& work) {
  bool is_regular = work.reference.has_value();
  for_each_node(model.graph, [&](const Node& node) {
    is_regular = is_regular && !is_data_dependent(node) && !is_random(node);
  });
  return is_regular && std::ranges::all_of(model.graph.outputs, [&](const ValueInfo& output) {
           return work.reference->contains(output.name) && output.type != ElementType::string;
         });
}

std::map<std::string, std::string> options_in_force(const Record& pick, const SessionConfig& config,
                                                    Warnings& warnings) {
  std::map<std::string, std::string> options = pick.effective->options;
  // OpenVINO reports a choice of its own here, which it should be left to make again.
  if (!config.runtime.options.contains("ENABLE_CPU_PINNING")) options.erase("ENABLE_CPU_PINNING");
  // These describe our buffers and where the nodes ran, and are no options of the runtime's.
  options.erase("host_memory");
  std::erase_if(options, [](const auto& option) { return option.first.starts_with("nodes_on_"); });
  // A provider's caches lie in folders of ours, and save only time at the start.
  std::erase_if(options, [](const auto& option) {
    const std::string& key = option.first;
    return (key.starts_with("provider.trt_") || key.starts_with("provider.migraphx_")) &&
           contains(key, "cache");
  });
  std::erase_if(options, [&](const auto& option) {
    const auto& [key, value] = option;
    const bool is_path = value.starts_with('/') || without_folders(value) != value;
    if (is_path) warnings.add(warning::path_left_out, quote(key));
    return is_path;
  });
  return options;
}

std::vector<std::string> inputs_on_host(const Record& pick, const SessionConfig& config) {
  std::vector<std::string> names = pick.effective->cpu_inputs;
  std::erase_if(names, [&](const std::string& name) { return config.state.contains(name); });
  return names;
}

// `stored` describes the model and the inputs in the folder.
Json settings_json(const Json& stored, const Pick& chosen, const Criteria& criteria,
                   Result& result) {
  const SessionConfig& config = chosen.prepared.config;
  const Tuning& tuning = *result.tuning;
  const Record& pick = result.records[*tuning.pick];
  Json json = {{"schema", 1}, {"source", without_folders(pick.point.model)}};
  json.update(stored);
  for (const Axis& axis : axes()) {
    if (!axis.is_rate())
      std::visit([&](auto field) { json[axis.name] = pick.point.*field; }, axis.member);
  }
  json.update(
      {{"optimization", config.optimization},
       {"options", options_in_force(pick, config, result.warnings)},
       {"state", config.state},
       {"outputs", config.outputs},
       {"cpu_inputs", inputs_on_host(pick, config)},
       {"runtime_version", pick.effective->runtime_version},
       {"goal", tuning.goal},
       {"unchanged", tuning.pick == tuning.baseline},
       {"median_ms", pick.summary->latency.median.value},
       {"samples_per_s", pick.samples_per_s()},
       {"tail_ms", criteria.max_latency_ms && criteria.shows_tail(pick)
                       ? Json(criteria.tail_ms(pick))
                       : Json()},
       {"rel_l2", pick.error ? Json(pick.error->rel_l2) : Json()},
       {"top1", pick.accuracy ? Json(pick.accuracy->top1()) : Json()},
       {"agreement", chosen.agreement.choices > 0 ? Json(chosen.agreement.share()) : Json()}});
  if (is_accelerator(config.device)) {
    const GpuSettings& gpu = config.gpu;
    json["gpu"] = {{"index", gpu.index},
                   {"transfers", pick.effective->transfers},
                   {"pinned", gpu.pinned},
                   {"cuda_graph", gpu.cuda_graph},
                   {"channels_last", gpu.channels_last},
                   {"tf32", gpu.tf32}};
  }
  return json;
}

}  // namespace

TunedFolder::TunedFolder(Path folder, bool replaces, const std::vector<Case>& cases,
                         const SweepPlan& plan)
    : runtimes_(plan.runtimes()),
      folder_(std::move(folder)),
      replaces_(replaces),
      has_weights_outside_(plan.rows().front().model->source->has_external_data()),
      inputs_(plan.files()),
      names_{onnx_file,    onnx_file + ".data", inputs_file,
             outputs_file, "settings.json",     "result.json"} {
  for (const std::string& name : program_file_names()) names_.insert(name);
  for (const Case& point : cases) {
    const Capabilities& traits = plan.runtimes().capabilities(point.backend);
    if (traits.compiles_ahead) names_.insert("tuned" + std::string(traits.artifact_extension));
  }
  for (const auto& [backend, runtime] : plan.runtimes().settings().runtimes) {
    for (size_t i = 0; i < runtime.op_libraries.size(); ++i) {
      names_.insert(library_file(i));
      inputs_.emplace_back(runtime.op_libraries[i]);
    }
  }
  check();
}

std::vector<Path> TunedFolder::paths() const {
  return map_list(names_, [&](const std::string& name) { return folder_ / name; });
}

bool TunedFolder::holds(const Path& path) const {
  for (Path above = follow_links(path); above.has_relative_path();) {
    above = above.parent_path();
    if (same_file(above, folder_)) return true;
  }
  return false;
}

void TunedFolder::check() const {
  std::error_code error;
  const auto is_taken = [&](const Path& path) {
    return fs::exists(fs::symlink_status(path, error));
  };
  Path nearest = fs::absolute(folder_);
  while (!is_taken(nearest) && nearest.has_relative_path()) nearest = nearest.parent_path();
  if (!fs::is_directory(nearest, error) || access(nearest.c_str(), W_OK | X_OK) != 0) {
    throw InputError(fmt::format("{} is not a folder that you can write to; pass another -o",
                                 quote(nearest.string())));
  }
  for (const Path& path : paths()) {
    if (!is_taken(path)) continue;
    if (std::ranges::any_of(inputs_, [&](const Path& input) { return same_file(input, path); })) {
      throw InputError(quote(path.string()) + " is in use by this command; pass another -o");
    }
    if (!replaces_) {
      throw InputError(quote(path.string()) + " exists; pass another -o, or --force to replace it");
    }
    if (fs::is_symlink(path, error)) continue;
    if (is_stream(path)) throw InputError(quote(path.string()) + " is no file; pass another -o");
    check_writable(path);
  }
  if (has_weights_outside_ &&
      fs::is_regular_file(fs::symlink_status(folder_ / (onnx_file + ".data"), error)))
    check_weights_path(folder_ / onnx_file, inputs_);
}

std::vector<std::string> TunedFolder::write(const Pick& pick, const Criteria& criteria,
                                            Result& result) const {
  bool is_new = false;
  try {
    const SampleCall call = make_sample_call(runtimes_, *pick.model.builder, pick.prepared);
    if (!call.outputs) result.warn(warning::samples_do_not_run);
    is_new = fs::create_directories(folder_);
    RemovedLinks links;
    // The folder may have changed during the search.
    check();
    for (const Path& path : paths()) links.remove(path);
    const PathLock lock(folder_ / onnx_file);
    check();
    return write_files(pick, call, criteria, result);
  } catch (const std::runtime_error& error) {
    if (is_new) rmdir(folder_.c_str());
    throw RunError(error.what());
  }
}

std::vector<std::string> TunedFolder::write_files(const Pick& pick, const SampleCall& call,
                                                  const Criteria& criteria, Result& result) const {
  const SessionConfig& config = pick.prepared.config;
  const Workload& work = *pick.prepared.work;
  const ModelFile file = load_onnx(config.model_path);
  FileGroup files;
  std::vector<std::string> names = write_model(*pick.model.source, file, config, folder_, files);
  const auto add = [&](const std::string& name) -> AtomicFile& {
    return files.add(folder_ / names.emplace_back(name));
  };
  const bool is_fixed = has_fixed_outputs(pick.model.source->model(), work);
  const bool has_fixed_shapes = !config.artifact_path.empty();
  Json stored = {{"model", names.front()},
                 {"op_libraries", Json::array()},
                 {"fixed_shapes", has_fixed_shapes},
                 {"fixed_outputs", is_fixed}};
  for (size_t i = 0; i < config.runtime.op_libraries.size(); ++i) {
    add(library_file(i)).write(map_file(config.runtime.op_libraries[i]));
    stored["op_libraries"].push_back(library_file(i));
  }
  stored["inputs"] =
      write_sample_inputs(call, work.plan, file.model, has_fixed_shapes, add(inputs_file));
  const Record& row = result.records[*result.tuning->pick];
  const double limit =
      std::max(row.likeness_limits.empty() ? row.error_limit
                                           : std::min(row.error_limit, check_under_a_budget),
               tightest_check);
  stored["check"] = write_sample_outputs(call, pick.prepared, limit, add(outputs_file));
  const auto port = [](const InputPlan& input) {
    return Port{input.name, input.type, input.shape};
  };
  try {
    for (const auto& [name, text] :
         program_files(config, map_list(work.plan.inputs, port), is_fixed))
      add(name).write(text);
  } catch (const UnsupportedError& why) {
    result.warn(warning::no_programs, why.what());
  }
  add("settings.json").write(format_json(settings_json(stored, pick, criteria, result)));
  for (const std::string& name : names_) {
    if (name != "result.json" && !has(names, name) && fs::exists(folder_ / name))
      result.warn(warning::stale_file, quote(name));
  }
  add("result.json").write(public_result_json(result, pick.about_data));
  // A model that was saved again during the search is not the one that the figures describe.
  runtimes_.watched().check(result.records[*result.tuning->pick].point);
  files.commit();
  return names;
}

}  // namespace infermeter
