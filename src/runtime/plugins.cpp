#include "runtime/plugins.hpp"

#include <ranges>

#include "base/text.hpp"
#include "runtime/locate.hpp"

namespace infermeter {
namespace {

constexpr std::string_view plugin_stem = "libonnxruntime_providers_";

void add_plugin(const Path& file, PluginFiles& plugins) {
  const std::string name =
      replace_all(split(file.filename().string(), ".").front(), plugin_stem, "");
  plugins.emplace(lower(name), std::filesystem::absolute(file));
}

void add_plugins_in(const Path& folder, PluginFiles& plugins) {
  for (const Path& file : list_folder(folder)) {
    const std::string name = file.filename();
    // That one only helps the others.
    if (name.starts_with(plugin_stem) && !contains(name, "_shared.")) add_plugin(file, plugins);
  }
}

void add_plugin_wheels(const Path& packages, PluginFiles& plugins) {
  for (const Path& package : list_folder(packages)) {
    if (package.filename().string().starts_with("onnxruntime_ep_"))
      add_plugins_in(package, plugins);
  }
}

}  // namespace

PluginFiles find_plugins(const Path& named) {
  PluginFiles plugins;
  if (std::error_code absent; std::filesystem::is_directory(named, absent)) {
    add_plugins_in(named, plugins);
    add_plugin_wheels(named, plugins);
  } else if (!named.empty()) {
    add_plugin(named, plugins);
  }
  for (const Path& packages : package_folders()) add_plugin_wheels(packages, plugins);
  return plugins;
}

std::vector<std::string> plugin_devices() {
  const PluginFiles plugins = find_plugins();
  const auto names = std::views::keys(plugins);
  return {names.begin(), names.end()};
}

}  // namespace infermeter
