#include "commands/tune/tuned_files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/lists.hpp"
#include "base/tensor_pack.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
#include "commands/output_paths.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"
#include "result/result_json.hpp"
#include "result/warning_kinds.hpp"
#include "tune/programs.hpp"

namespace infermeter {
namespace {

namespace fs = std::filesystem;

const std::string onnx_file = "tuned.onnx";
const std::string inputs_file = "inputs.bin";

// Returns the names of the files, the one to load first.
std::vector<std::string> write_model(const ModelSource& source, const SessionConfig& config,
                                     const Path& folder, FileGroup& files) {
  std::vector<std::string> names = {onnx_file};
  const ModelFile file = load_onnx(config.model_path);
  if (file.external_files.empty()) {
    files.add(folder / onnx_file).write(file.bytes);
  } else {
    const bool has_weights = keeps_weights_outside(source, file.model);
    if (has_weights) {
      check_weights_path(folder / onnx_file, {});
      names.push_back(weights_path(folder / onnx_file).filename());
    }
    add_model(files, file.model, has_weights, folder / onnx_file);
  }
  if (!config.artifact_path.empty()) {
    names.insert(names.begin(), "tuned" + Path(config.artifact_path).extension().string());
    files.add(folder / names.front()).write(map_file(config.artifact_path));
  }
  return names;
}

// Returns where each input lies, in the model's order. Each string ends with a zero byte.
Json write_inputs(const Workload& work, AtomicFile& file, std::vector<Port>& ports) {
  const TensorMap tensors = read_pack(work.inputs.path());
  Json stored = Json::array();
  for (const InputPlan& input : work.plan.inputs) {
    const Tensor& tensor = tensors.at(input.name);
    const size_t offset = file.size();
    file.write(tensor.bytes);
    for (const std::string& text : tensor.strings)
      file.write(text.substr(0, text.find('\0')) + '\0');
    ports.push_back({input.name, tensor.type, tensor.shape});
    stored.push_back({{"name", input.name},
                      {"type", name_of(tensor.type)},
                      {"shape", tensor.shape},
                      {"batch_axis", or_null(input.batch_axis)},
                      {"offset", offset},
                      {"bytes", file.size() - offset}});
  }
  return stored;
}

bool has_fixed_outputs(const Model& model, const Workload& work) {
  bool is_regular = work.reference.has_value();
  for_each_node(model.graph, [&](const Node& node) {
    is_regular = is_regular && !is_data_dependent(node) && !is_random(node);
  });
  return is_regular && std::ranges::all_of(model.graph.outputs, [&](const ValueInfo& output) {
           return work.reference->contains(output.name) && output.type != ElementType::string;
         });
}

std::map<std::string, std::string> options_in_force(const Record& pick,
                                                    const SessionConfig& config) {
  std::map<std::string, std::string> options = pick.effective->options;
  // OpenVINO reports a choice of its own here, which it should be left to make again.
  if (!config.runtime.options.contains("ENABLE_CPU_PINNING")) options.erase("ENABLE_CPU_PINNING");
  // It describes our buffers, and is no option of the runtime's.
  options.erase("host_memory");
  // A provider's caches lie in folders of ours, and save only time at the start.
  std::erase_if(options, [](const auto& option) {
    const std::string& key = option.first;
    return (key.starts_with("provider.trt_") || key.starts_with("provider.migraphx_")) &&
           contains(key, "cache");
  });
  return options;
}

std::vector<std::string> inputs_on_host(const Record& pick, const SessionConfig& config) {
  std::vector<std::string> names = pick.effective->cpu_inputs;
  std::erase_if(names, [&](const std::string& name) { return config.state.contains(name); });
  return names;
}

// `stored` describes the model and the inputs in the folder.
Json settings_json(const Json& stored, const SessionConfig& config, const Criteria& criteria,
                   const Result& result) {
  const Tuning& tuning = *result.tuning;
  const Record& pick = result.records[*tuning.pick];
  Json json = {{"schema", 1}, {"source", pick.point.model}};
  json.update(stored);
  for (const Axis& axis : axes()) {
    std::visit([&](auto field) { json[axis.name] = pick.point.*field; }, axis.member);
  }
  json.update({{"optimization", config.optimization},
               {"options", options_in_force(pick, config)},
               {"op_libraries", config.runtime.op_libraries},
               {"state", config.state},
               {"outputs", config.outputs},
               {"cpu_inputs", inputs_on_host(pick, config)},
               {"runtime_version", pick.effective->runtime_version},
               {"goal", tuning.goal},
               {"unchanged", tuning.pick == tuning.baseline},
               {"median_ms", pick.summary->latency.median.value},
               {"samples_per_s", pick.samples_per_s()},
               {"tail_ms", criteria.max_latency_ms ? Json(criteria.tail_ms(pick)) : Json()},
               {"rel_l2", pick.error ? Json(pick.error->rel_l2) : Json()}});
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
    : folder_(std::move(folder)),
      replaces_(replaces),
      has_weights_outside_(plan.rows().front().model->source->has_external_data()),
      inputs_(plan.files()),
      names_{onnx_file, onnx_file + ".data", inputs_file, "settings.json", "result.json"} {
  for (const std::string& name : program_file_names()) names_.insert(name);
  for (const Case& point : cases) {
    const Capabilities& traits = plan.runtimes().capabilities(point.backend);
    if (traits.compiles_ahead) names_.insert("tuned" + std::string(traits.artifact_extension));
  }
  check();
}

std::vector<Path> TunedFolder::paths() const {
  return map_list(names_, [&](const std::string& name) { return folder_ / name; });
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
    check_writable(path);
  }
  if (has_weights_outside_ && is_taken(folder_ / (onnx_file + ".data")))
    check_weights_path(folder_ / onnx_file, inputs_);
}

std::vector<std::string> TunedFolder::write(const ModelSource& source, const PreparedCase& prepared,
                                            const Criteria& criteria, Result& result) const {
  bool is_new = false;
  try {
    is_new = fs::create_directories(folder_);
    const PathLock lock(folder_ / onnx_file);
    // The folder may have changed during the search.
    check();
    return write_files(source, prepared, criteria, result);
  } catch (const std::runtime_error& error) {
    if (is_new) rmdir(folder_.c_str());
    throw RunError(error.what());
  }
}

std::vector<std::string> TunedFolder::write_files(const ModelSource& source,
                                                  const PreparedCase& prepared,
                                                  const Criteria& criteria, Result& result) const {
  FileGroup files;
  std::vector<std::string> names = write_model(source, prepared.config, folder_, files);
  const auto add = [&](const std::string& name) -> AtomicFile& {
    return files.add(folder_ / names.emplace_back(name));
  };
  const bool is_fixed = has_fixed_outputs(source.model(), *prepared.work);
  std::vector<Port> inputs;
  Json stored = {{"model", names.front()}, {"fixed_outputs", is_fixed}};
  stored["inputs"] = write_inputs(*prepared.work, add(inputs_file), inputs);
  try {
    for (const auto& [name, text] : program_files(prepared.config, inputs, is_fixed))
      add(name).write(text);
  } catch (const UnsupportedError& why) {
    result.warn(warning::no_programs, why.what());
  }
  add("settings.json").write(format_json(settings_json(stored, prepared.config, criteria, result)));
  for (const std::string& name : names_) {
    if (name != "result.json" && !has(names, name) && fs::exists(folder_ / name))
      result.warn(warning::stale_file, quote((folder_ / name).string()));
  }
  add("result.json").write(write_result_json(result));
  files.commit();
  return names;
}

}  // namespace infermeter
