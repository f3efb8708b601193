#include "runtime/locate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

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

namespace fs = std::filesystem;
namespace {

// Wheels hold their libraries under versioned names only. `onnxruntime` and `onnxruntime-gpu` fill
// the same folder, so there can be two, and Python imports the one that was installed last.
std::optional<Path> library_in(const Path& folder, std::string_view library) {
  const std::string versioned = std::string(library) + ".";
  std::vector<Path> files = list_folder(folder);
  std::erase_if(files, [&](const Path& file) {
    const std::string name = file.filename();
    return name != library && !name.starts_with(versioned);
  });
  if (files.empty()) return std::nullopt;
  const Path imported = folder / (versioned + python_version_in(folder / "../__init__.py"));
  return has(files, imported) ? imported : files.front();
}

Path own_prefix() {
  std::error_code error;
  return fs::read_symlink("/proc/self/exe", error).parent_path().parent_path();
}

// tools/bundle.py fills it. A checkout's build has none.
Path bundle_folder() { return own_prefix() / "lib/infermeter/bundled"; }

using Folders = std::vector<Path>;

void add_packages_under(const Path& prefix, Folders& folders) {
  if (prefix.empty()) return;
  for (const Path& python : list_folder(prefix / "lib")) {
    if (!python.filename().string().starts_with("python3")) continue;
    folders.insert(folders.end(), {python / "site-packages", python / "dist-packages"});
  }
}

std::optional<Path> wheel_in(const Folders& folders, const RuntimePackage& package) {
  for (const Path& packages : folders) {
    if (auto file = library_in(packages / package.folder, package.library)) return file;
  }
  return std::nullopt;
}

Path named_library(const RuntimePackage& package, const Path& named) {
  std::error_code error;
  if (!fs::is_directory(named, error)) return named;
  // A build folder, an unpacked release, site-packages, the package in it, or an environment.
  for (const Path& folder : {named, named / "lib", named / "runtime/lib/intel64",
                             named / package.folder, named / Path(package.folder).filename()}) {
    if (auto file = library_in(folder, package.library)) return *file;
  }
  Folders folders;
  add_packages_under(named, folders);
  if (auto file = wheel_in(folders, package)) return *file;
  throw UnsupportedError(fmt::format("{} holds no {}", quote(named.string()), package.library));
}

}  // namespace

// The Python that started this program comes first, then the `python3` that the user would get.
std::vector<Path> package_folders() {
  Folders folders;
  std::error_code error;
  for (const std::string& folder : split(environment_variable("INFERMETER_PYTHON_PATH"), ":")) {
    if (folder.starts_with('/')) folders.emplace_back(folder);
  }
  for (const std::string& folder : split(environment_variable("PATH"), ":")) {
    if (folder.starts_with('/') && fs::exists(Path(folder) / "python3", error)) {
      add_packages_under(Path(folder) / "..", folders);
      break;
    }
  }
  for (const Path& prefix : Folders{environment_variable("VIRTUAL_ENV"),
                                    environment_variable("CONDA_PREFIX"), own_prefix()}) {
    add_packages_under(prefix, folders);
  }
  // For a package, the Python that it was built with is a path on some other machine.
  if (!fs::exists(bundle_folder(), error)) add_packages_under(INFERMETER_PYTHON_PREFIX, folders);
  add_packages_under(environment_variable("HOME") + "/.local", folders);
  add_packages_under("/usr/local", folders);
  return folders;
}

std::string python_version_in(const Path& file) {
  for (const std::string& line : split(read_system_file(file), "\n")) {
    const auto parts = split(line, "\"'");
    if (line.starts_with("__version__") && parts.size() > 2) return parts[1];
  }
  return "";
}

std::optional<Path> bundled_onnxruntime() {
  return wheel_in({bundle_folder()},
                  {.folder = "onnxruntime/capi", .library = "libonnxruntime.so"});
}

Library load_runtime(const RuntimePackage& package, const std::string& named) {
  if (!named.empty()) return Library(fs::absolute(named_library(package, named)));
  if (const auto file = wheel_in(package_folders(), package)) return Library(fs::canonical(*file));
  if (const auto library = Library::try_load(package.library)) return *library;
  if (const auto file = wheel_in({bundle_folder()}, package)) return Library(*file);
  throw UnsupportedError(
      fmt::format("{} was not found; run `pip install {}`, or pass --runtime {}=PATH",
                  package.library, package.wheel, package.backend));
}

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
  return map_list(find_plugins(), &PluginFiles::value_type::first);
}

}  // namespace infermeter
