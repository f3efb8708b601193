#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace infermeter {

/// The libraries of ONNX Runtime's plugin providers, by the name that `--device` takes.
using PluginFiles = std::map<std::string, Path>;

/// Those of the wheels in reach. `named`, if any, comes first: a library, or a folder that holds
/// one or holds such wheels. Nothing is loaded.
PluginFiles find_plugins(const Path& named = {});
/// The names of those in reach.
std::vector<std::string> plugin_devices();

}  // namespace infermeter
