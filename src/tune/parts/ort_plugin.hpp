// A part of run.cpp: a plugin provider of ONNX Runtime's.

#include <onnxruntime_cxx_api.h>

#include <map>
#include <set>
#include <stdexcept>
#include <unordered_map>

Ort::ConstEpDevice plugin_device() {
  const char* library = std::getenv("ORT_PLUGIN");
  if (library == nullptr) throw std::runtime_error("set ORT_PLUGIN to the plugin's library");
  std::set<std::string> built_in;
  for (const auto& device : environment().GetEpDevices()) built_in.insert(device.EpName());
  environment().RegisterExecutionProviderLibrary(plugin, library);
  int index = 0;
  for (const auto& device : environment().GetEpDevices()) {
    if (built_in.count(device.EpName()) == 0 && index++ == plugin_device_index) return device;
  }
  throw std::runtime_error("the plugin does not find its device; check the driver");
}

std::shared_ptr<Ort::Session> load() {
  static const Ort::ConstEpDevice device = plugin_device();
  Ort::SessionOptions options = session_options();
  const std::unordered_map<std::string, std::string> chosen(plugin_options.begin(),
                                                            plugin_options.end());
  options.AppendExecutionProvider_V2(environment(), {device}, chosen);
  return std::make_shared<Ort::Session>(environment(), model_file, options);
}
