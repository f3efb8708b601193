// ONNX Runtime takes any key in silence and has no call that lists them. But it cannot act on a key
// that its library does not hold.

#include "backends/onnxruntime/option_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "backends/onnxruntime/load.hpp"
#include "backends/onnxruntime/providers.hpp"
#include "base/files.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

// Other dotted words in the library are domains, or options of a run or of an allocator.
constexpr auto key_families =
    std::to_array<std::string_view>({"session.", "optimization.", "mlas.", "ep."});

// A compiler may keep a string only as the aligned pieces from which its code copies it.
bool holds_in_pieces(std::string_view library, std::string_view key) {
  constexpr size_t width = 16;
  if (key.size() <= width) return false;
  for (size_t start = 0; start < key.size(); start += width) {
    const std::string_view piece = key.substr(std::min(start, key.size() - width), width);
    size_t at = library.find(piece);
    while (at != std::string_view::npos && at % width != 0) at = library.find(piece, at + 1);
    if (at == std::string_view::npos) return false;
  }
  return true;
}

bool holds_key(const Path& library, const std::string& key) {
  const Blob bytes = map_file(library);
  return contains(bytes.view(), key + '\0') || holds_in_pieces(bytes.view(), key);
}

// The header also has the keys that only some builds and providers read.
bool is_session_key(const Path& library, const std::string& key) {
  if (key.ends_with('.') ||
      std::ranges::none_of(key_families, [&](auto family) { return key.starts_with(family); }))
    return false;
  return has(split(INFERMETER_ORT_KEYS, " "), key) || holds_key(library, key);
}

// A provider that is built in refuses by itself what it does not know, and a plugin does not.
bool is_provider_key(const RuntimeSettings& settings, const Probe& probe, const std::string& key) {
  const PluginFiles plugins = plugins_in_reach(settings);
  const auto is_built_in = [&](const std::string& device) {
    return device != "cpu" && !plugins.contains(device);
  };
  return std::ranges::any_of(probe.devices, is_built_in) ||
         std::ranges::any_of(probe.obstacles,
                             [&](const auto& entry) { return is_built_in(entry.first); }) ||
         std::ranges::any_of(plugins,
                             [&](const auto& plugin) { return holds_key(plugin.second, key); });
}

bool is_known_key(const RuntimeSettings& settings, const Probe& probe, const std::string& key) {
  if (key.starts_with(provider_option_prefix))
    return is_provider_key(settings, probe, key.substr(provider_option_prefix.size()));
  if (!is_session_entry(key) || is_session_key(probe.library, key)) return true;
  // `ep.NAME.KEY` is another way to write a provider's option.
  const std::vector<std::string> parts = split(key, ".");
  return parts.size() > 2 && parts[0] == "ep" && is_provider_key(settings, probe, parts.back());
}

}  // namespace

std::vector<std::string> unknown_onnxruntime_options(const RuntimeSettings& settings,
                                                     const Probe& probe) {
  std::vector<std::string> refusals;
  for (const auto& [key, value] : settings.options) {
    if (has(split(INFERMETER_ORT_SWITCHES, " "), key) && value != "0" && value != "1") {
      refusals.push_back(
          fmt::format("ONNX Runtime's option {} is a switch, and {} would not set it; give 0 or 1",
                      quote(key), quote(value)));
    }
    if (is_known_key(settings, probe, key)) continue;
    std::string remedy = "check its spelling";
    if (key.starts_with(provider_option_prefix)) remedy += ", and that its provider is installed";
    if (is_session_key(probe.library, "session." + key))
      remedy = "write " + quote("session." + key);
    if (contains(key, "intra_op_num_threads")) remedy = "use --threads";
    if (contains(key, "graph_optimization_level")) remedy = "use --optimization";
    refusals.push_back(
        fmt::format("ONNX Runtime {} has no option {}; {}", probe.version, quote(key), remedy));
  }
  return refusals;
}

}  // namespace infermeter
