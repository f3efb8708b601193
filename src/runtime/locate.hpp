#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/library.hpp"

namespace infermeter {

/// Where a runtime's library lies in its maker's wheel.
struct RuntimePackage {
  std::string_view backend;
  std::string_view wheel;    ///< the name to `pip install`
  std::string_view folder;   ///< under site-packages
  std::string_view library;  ///< the file's name, without a version
};

/// The folders of Python packages that are in reach, in the order in which they are searched.
std::vector<Path> package_folders();

/// The `__version__` that a Python file sets, or nothing.
std::string python_version_in(const Path& file);

/// The CPU build that the wheel and the tarball carry. A checkout's build has none.
std::optional<Path> bundled_onnxruntime();

/// Loads the library that the user named, a file or a folder that holds it. With none named, tries
/// the wheels of the Python environments in reach, then the system's loader, then what is bundled.
/// Throws UnsupportedError with the remedy.
Library load_runtime(const RuntimePackage& package, const std::string& named);

/// The libraries of ONNX Runtime's plugin providers, by the name that `--device` takes.
using PluginFiles = std::map<std::string, Path>;

/// Those of the wheels in reach. `named`, if any, comes first: a library, or a folder that holds
/// one or holds such wheels. Nothing is loaded.
PluginFiles find_plugins(const Path& named = {});
/// The names of those in reach.
std::vector<std::string> plugin_devices();

}  // namespace infermeter
