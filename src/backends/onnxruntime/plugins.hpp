#pragma once

#include "backends/onnxruntime/runtime.hpp"
#include "runtime/backend.hpp"
#include "runtime/locate.hpp"

namespace infermeter {

/// The option that names a plugin provider's library, or a folder.
inline constexpr const char* plugin_option = "plugin";

/// A plugin provider, on the device that `--gpu` chose.
struct Plugin {
  Ort::ConstEpDevice device;
  std::map<std::string, std::string> options;  ///< those that make that choice
  std::string adapter;
  std::string driver;
  bool is_software = false;
};

PluginFiles plugins_in_reach(const RuntimeSettings& settings);

/// Registers the library, once. Throws UnsupportedError with the cause and the remedy.
Plugin open_plugin(const OnnxRuntime& runtime, const std::string& name, const Path& library,
                   int64_t index);

}  // namespace infermeter
