#include "backends/openvino/compiled_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/host.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

using Properties = std::map<std::string, std::string>;

// Left to itself the CPU plugin narrows the whole graph to bf16 or f16 where the processor has
// them, and rounds to int8 the activations that meet quantised weights. A blob keeps the types that
// it was compiled with under `f32`, but not under those defaults.
Properties arithmetic_for(const SessionConfig& config) {
  const bool keeps_halves = is_half(config.precision) && config.artifact_path.empty();
  return {{"INFERENCE_PRECISION_HINT", keeps_halves ? "dynamic" : "f32"},
          {"EXECUTION_MODE_HINT", "ACCURACY"},
          {"DYNAMIC_QUANTIZATION_GROUP_SIZE", config.precision == Precision::int8 ? "32" : "0"}};
}

Properties properties_for(const SessionConfig& config) {
  Properties properties = config.runtime.options;
  properties.merge(arithmetic_for(config));
  const int64_t threads = config.threads * config.streams;
  properties.insert({{"PERFORMANCE_HINT", config.streams > 1 ? "THROUGHPUT" : "LATENCY"},
                     {"INFERENCE_NUM_THREADS", std::to_string(threads)}});
  // A count of streams would override the user's hint, whose work is to choose one.
  if (config.streams > 1 || properties.at("PERFORMANCE_HINT") == "LATENCY")
    properties.emplace("NUM_STREAMS", std::to_string(config.streams));
  // Without it the plugin gives no more threads than there are cores.
  if (threads > default_threads(allowed_cpus()))
    properties.emplace("ENABLE_HYPER_THREADING", "YES");
  if (config.profile) {
    properties["PERF_COUNT"] = "YES";
    // The user's own programs could not read what is cached while the graph is being looked at.
    properties.erase("CACHE_DIR");
  }
  return properties;
}

// The plugin hands over its graph only to the function that is to encrypt it for an export, which
// has no argument for a context.
thread_local std::string exported_graph;

void keep_graph(const char* text, const size_t size, char* encrypted, size_t* encrypted_size) {
  *encrypted_size = size;
  if (encrypted == nullptr) return;
  std::copy_n(text, size, encrypted);
  exported_graph.assign(text, size);
}

bool shows_graph(const SessionConfig& config) {
  return config.profile || !config.artifact_path.empty();
}

}  // namespace

CompiledModel::CompiledModel(const OpenVinoApi& api, const SessionConfig& config)
    : api_(api),
      shows_graph_(shows_graph(config)),
      core_(api.make(api.core_free, api.core_create)),
      compiled_(load(config)) {}

void CompiledModel::save(const Path& artifact) const {
  api_.check(api_.compiled_model_export_model(get(), artifact.c_str()));
}

std::string CompiledModel::property(const std::string& key) const {
  char* value = nullptr;
  return api_.compiled_model_get_property(get(), key.c_str(), &value) == OK ? api_.take(value) : "";
}

std::string CompiledModel::graph() const {
  if (!shows_graph_) return "";
  save("/dev/null");
  return std::exchange(exported_graph, {});
}

void CompiledModel::read_back(const SessionConfig& config, Effective& effective) const {
  for (const auto& [key, asked] : properties_for(config)) {
    const std::string value = property(key);
    effective.options[key] = value.empty() ? asked : value;
  }
  for (const char* key : {"ENABLE_CPU_PINNING", "NUM_STREAMS"})
    effective.options[key] = property(key);
  effective.device = lower(property("EXECUTION_DEVICES"));
  effective.streams = std::max<int64_t>(parse_int(property("NUM_STREAMS")).value_or(1), 1);
  effective.threads = parse_int(property("INFERENCE_NUM_THREADS")).value_or(0) / effective.streams;
  effective.optimization = "all";
  if (config.artifact_path.empty()) return;
  std::vector<std::string> needed;
  for (const auto& [key, value] : arithmetic_for(config))
    needed.push_back(key + "=" + effective.options.at(key));
  effective.changes.push_back(fmt::format(
      "import the blob with the properties {}; without them OpenVINO may narrow its arithmetic",
      join(needed, ", ")));
}

CompiledModel::Handle CompiledModel::load(const SessionConfig& config) {
  for (const std::string& library : config.runtime.op_libraries) {
    api_.check(api_.core_add_extension(core_.get(), library.c_str()));
  }
  for (const auto& [key, value] : properties_for(config)) {
    api_.check(api_.core_set_property(core_.get(), "CPU", key.c_str(), value.c_str(), nullptr));
  }
  if (shows_graph_) {
    const ov_encryption_callbacks callbacks{keep_graph, keep_graph};
    api_.check(api_.core_set_property(core_.get(), "CPU", "CACHE_ENCRYPTION_CALLBACKS", &callbacks,
                                      nullptr));
  }
  if (!config.artifact_path.empty()) return import_artifact(config.artifact_path);
  const auto model =
      api_.make(api_.model_free, api_.core_read_model, core_.get(), config.model_path.c_str(), "");
  fix_shapes(model.get(), config.input_shapes);
  return api_.make(api_.compiled_model_free, api_.core_compile_model, core_.get(), model.get(),
                   "CPU", size_t{0});
}

CompiledModel::Handle CompiledModel::import_artifact(const Path& artifact) {
  artifact_ = map_file(artifact);
  try {
    return api_.make(api_.compiled_model_free, api_.core_import_model, core_.get(),
                     artifact_.data(), artifact_.size(), "CPU");
  } catch (const std::runtime_error& error) {
    throw RunError(fmt::format(
        "{} is damaged, or is not a blob that this OpenVINO made for this processor; compile it "
        "again ({})",
        quote(artifact.string()), shorten(printable(error.what()), 300)));
  }
}

// The plugin chooses slower kernels for open shapes.
void CompiledModel::fix_shapes(const ov_model_t* model,
                               const std::map<std::string, Shape>& input_shapes) const {
  std::vector<const char*> names;
  std::vector<std::vector<ov_dimension_t>> dims;
  std::vector<ov_partial_shape_t> shapes;
  dims.reserve(input_shapes.size());
  for (const auto& [name, shape] : input_shapes) {
    // The importer drops an input that no node reads.
    ov_output_port_t* port = nullptr;
    if (api_.model_input_by_name(model, name.c_str(), &port) != OK) continue;
    api_.output_port_free(port);
    if (shape.empty()) continue;
    auto& sizes = dims.emplace_back();
    for (const int64_t size : shape) sizes.push_back({size, size});
    names.push_back(name.c_str());
    shapes.push_back({{rank_of(shape), rank_of(shape)}, sizes.data()});
  }
  if (names.empty()) return;
  api_.check(api_.model_reshape(model, names.data(), shapes.data(), names.size()));
}

}  // namespace infermeter
