#include "tune/programs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr std::string_view provider_key = "provider.";

// `provider:CUDAExecutionProvider` is `cuda` too.
std::string ort_device(const SessionConfig& config) {
  return replace_all(replace_all(lower(config.device), "provider:", ""), "executionprovider", "");
}

std::optional<ProgramKind> ort_program_kind(const SessionConfig& config) {
  const std::string device = ort_device(config);
  if (device == "cpu") return ProgramKind::ort;
  if (device == "cuda" || device == "tensorrt") return ProgramKind::ort_cuda;
  if (device == "migraphx" || device == "rocm" || config.device.starts_with("provider:"))
    return std::nullopt;
  return ProgramKind::ort_plugin;
}

}  // namespace

bool Deployment::has_strings() const {
  return std::ranges::any_of(
      inputs, [](const StoredInput& input) { return input.port.type == ElementType::string; });
}

std::optional<ProgramKind> program_kind(const SessionConfig& config) {
  if (config.backend == "ort") return ort_program_kind(config);
  const std::map<std::pair<std::string, std::string>, ProgramKind> kinds = {
      {{"openvino", "cpu"}, ProgramKind::openvino},
      {{"tvm", "cpu"}, ProgramKind::tvm},
      {{"tvm", "cuda"}, ProgramKind::tvm_cuda},
      {{"tensorrt", "cuda"}, ProgramKind::tensorrt}};
  const auto found = kinds.find({config.backend, config.device});
  return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string> why_no_programs(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  const auto kind = program_kind(config);
  if (!kind) return fmt::format("there are none for {} on {}", config.backend, config.device);
  if (kind == ProgramKind::tensorrt && !reuses_outputs(deployment)) {
    return "the data may decide the sizes of the outputs, and those for TensorRT need them fixed";
  }
  for (const StoredInput& input : deployment.inputs) {
    const ElementType type = input.port.type;
    if (type == ElementType::bfloat16 || traits(type).kind == ElementKind::other) {
      return fmt::format("NumPy has no type for the input {}", quote(input.port.name));
    }
  }
  return std::nullopt;
}

std::string literal(std::string_view text) {
  std::string out = "\"";
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '"' || byte == '\\') {
      out += {'\\', text[i]};
    } else if (byte >= ' ' && byte < 0x7f) {
      out += text[i];
    } else if (byte >= 0xc2) {
      const unsigned following = byte >= 0xf0 ? 3 : (byte >= 0xe0 ? 2 : 1);
      uint32_t point = byte & (0x3fU >> following);
      for (unsigned n = 0; n < following && i + 1 < text.size(); ++n) {
        point = (point << 6U) | (static_cast<unsigned char>(text[++i]) & 0x3fU);
      }
      out += fmt::format("\\U{:08x}", point);
    } else {
      out += fmt::format("\\{:03o}", byte);
    }
  }
  return out + "\"";
}

std::string fill_in(std::string_view text, const TextMap& values) {
  std::string out;
  bool is_name = false;
  for (const std::string& piece : split(text, "@")) {
    out += is_name ? values.at(piece) : piece;
    is_name = !is_name;
  }
  return out;
}

size_t output_index(const SessionConfig& config, const std::string& name) {
  return std::ranges::find(config.outputs, name) - config.outputs.begin();
}

std::string name_literals(const std::vector<std::string>& names) {
  std::vector<std::string> literals(names.size());
  std::ranges::transform(names, literals.begin(), literal);
  return join(literals, ", ");
}

std::vector<std::string> program_notes(const Deployment& deployment) {
  std::vector<std::string> notes = {deployment.summary};
  const auto kind = program_kind(deployment.config);
  if (kind == ProgramKind::tensorrt) {
    notes.emplace_back("infermeter's programs for TensorRT have never been run with its library.");
  } else if (kind == ProgramKind::ort_plugin) {
    notes.emplace_back("Each call here copies its inputs to the device and its outputs back.");
    notes.emplace_back("settings.json says whether that was measured too.");
  }
  if (deployment.config.device == "webgpu") {
    notes.emplace_back("Where it finds no device, set ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER=1.");
    notes.emplace_back("A container may need that for a real GPU, but it also allows the CPU.");
  }
  return notes;
}

std::string pair_literals(const TextMap& pairs, std::string_view format) {
  std::vector<std::string> texts;
  for (const auto& [key, value] : pairs)
    texts.push_back(fmt::format(fmt::runtime(format), literal(key), literal(value)));
  return join(texts, ", ");
}

bool reuses_outputs(const Deployment& deployment) {
  // A graph goes on writing to the outputs that it was captured with.
  return deployment.has_fixed_outputs || deployment.config.gpu.cuda_graph;
}

bool shares_ort_session(const SessionConfig& config) {
  // Calls on one session share its thread pool, and its place on a device.
  return config.streams == 1 || (config.threads == 1 && program_kind(config) == ProgramKind::ort);
}

TextMap ort_session_options(const Deployment& deployment) {
  TextMap options = deployment.options;
  std::erase_if(options, [](const auto& entry) { return entry.first.starts_with(provider_key); });
  return options;
}

OrtProviderOptions ort_provider_options(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  TextMap chosen;
  for (const auto& [key, value] : deployment.options) {
    if (key.starts_with(provider_key)) chosen[key.substr(provider_key.size())] = value;
  }
  if (program_kind(config) == ProgramKind::ort_plugin) return {.plugin = chosen};
  const std::string index = std::to_string(config.gpu.index);
  chosen["device_id"] = index;
  if (ort_device(config) == "cuda") return {.cuda = chosen};
  // What TensorRT cannot take then stays on the GPU.
  return {.cuda = {{"device_id", index}, {"use_tf32", config.gpu.tf32 ? "1" : "0"}},
          .tensorrt = chosen};
}

int64_t plugin_device_index(const SessionConfig& config) {
  // WebGPU goes by its option `adapterIndex` instead.
  return config.device == "webgpu" ? 0 : config.gpu.index;
}

bool overrides_tf32(const SessionConfig& config) {
  return ort_device(config) == "tensorrt" && !config.gpu.tf32;
}

std::string ort_level(const SessionConfig& config) {
  const std::map<std::string, std::string> levels = {{"none", "ORT_DISABLE_ALL"},
                                                     {"basic", "ORT_ENABLE_BASIC"},
                                                     {"extended", "ORT_ENABLE_EXTENDED"},
                                                     {"all", "ORT_ENABLE_ALL"}};
  return levels.at(config.optimization);
}

int64_t option_count(const std::string& value) {
  return parse_int(value).value_or(lower(value) == "true" || lower(value) == "parallel" ? 1 : 0);
}

}  // namespace infermeter
