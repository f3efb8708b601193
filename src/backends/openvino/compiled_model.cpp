#include "backends/openvino/compiled_model.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

// Left to itself the CPU plugin picks bf16 or f16 where the processor has them.
std::map<std::string, std::string> properties_for(const SessionConfig& config) {
  const std::string precision = config.precision == Precision::fp16
                                    ? "f16"
                                    : (config.precision == Precision::bf16 ? "bf16" : "f32");
  std::map<std::string, std::string> properties = config.runtime.options;
  properties.insert({{"INFERENCE_PRECISION_HINT", precision},
                     {"PERFORMANCE_HINT", "LATENCY"},
                     {"NUM_STREAMS", std::to_string(config.streams)},
                     {"INFERENCE_NUM_THREADS", std::to_string(config.threads * config.streams)}});
  if (config.profile) properties["PERF_COUNT"] = "YES";
  return properties;
}

}  // namespace

CompiledModel::CompiledModel(const OpenVinoApi& api, const SessionConfig& config)
    : api_(api), core_(api.make(api.core_free, api.core_create)), compiled_(load(config)) {}

void CompiledModel::save(const Path& artifact) const {
  api_.check(api_.compiled_model_export_model(get(), artifact.c_str()));
}

void CompiledModel::read_back(const SessionConfig& config, Effective& effective) const {
  const auto property = [&](const std::string& key) {
    char* value = nullptr;
    return api_.compiled_model_get_property(get(), key.c_str(), &value) == OK ? api_.take(value)
                                                                              : "";
  };
  for (const auto& [key, asked] : properties_for(config)) {
    const std::string value = property(key);
    effective.options[key] = value.empty() ? asked : value;
  }
  effective.options["ENABLE_CPU_PINNING"] = property("ENABLE_CPU_PINNING");
  effective.device = lower(property("EXECUTION_DEVICES"));
  effective.threads = parse_int(property("INFERENCE_NUM_THREADS")).value_or(0);
  if (config.streams > 1) {
    effective.streams = std::max<int64_t>(parse_int(property("NUM_STREAMS")).value_or(1), 1);
    effective.threads /= effective.streams;
  }
  const std::string floats = property("INFERENCE_PRECISION_HINT");
  effective.precision = floats == "f32" ? "fp32" : (floats == "f16" ? "fp16" : floats);
  if (config.precision == Precision::int8 && config.artifact_path.empty())
    effective.precision = "int8";
  effective.optimization = "all";
}

CompiledModel::Handle CompiledModel::load(const SessionConfig& config) {
  for (const std::string& library : config.runtime.op_libraries) {
    api_.check(api_.core_add_extension(core_.get(), library.c_str()));
  }
  for (const auto& [key, value] : properties_for(config)) {
    api_.check(api_.core_set_property(core_.get(), "CPU", key.c_str(), value.c_str(), nullptr));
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
