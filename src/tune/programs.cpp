#include "tune/programs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace infermeter {

bool Deployment::has_strings() const {
  return std::ranges::any_of(
      inputs, [](const StoredInput& input) { return input.port.type == ElementType::string; });
}

std::optional<std::string> why_no_programs(const Deployment& deployment) {
  const SessionConfig& config = deployment.config;
  const bool is_known =
      config.backend == "ort" || config.backend == "openvino" || config.backend == "tvm";
  if (!is_known || config.device != "cpu") {
    return "they exist only for ort, openvino and tvm on a CPU";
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

std::string fill_in(std::string_view text, const std::map<std::string, std::string>& values) {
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

std::string output_literals(const SessionConfig& config) {
  std::vector<std::string> names(config.outputs.size());
  std::ranges::transform(config.outputs, names.begin(), literal);
  return join(names, ", ");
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
