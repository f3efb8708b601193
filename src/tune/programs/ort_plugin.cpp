// Runs the model on a plugin provider of ONNX Runtime's as settings.json says, and times it.
// Start it in this folder:
//
//   c++ -std=c++17 -O2 -pthread run.cpp -o run -lonnxruntime && ./run [SECONDS]
//
// Each call here copies its inputs to the device and its outputs back. settings.json says whether
// that was measured too. Where WebGPU finds no device, set ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER=1.
// A container may need that for a real GPU, but it also allows the CPU.

#include <set>
#include <unordered_map>

#include "run_ort.hpp"

Ort::ConstEpDevice plugin_device() {
  const std::string& plugin = settings["device"].text;
  const char* library = std::getenv("ORT_PLUGIN");
  if (library == nullptr) throw std::runtime_error("set ORT_PLUGIN to the plugin's library");
  std::set<std::string> built_in;
  for (const auto& device : environment().GetEpDevices()) built_in.insert(device.EpName());
  environment().RegisterExecutionProviderLibrary(plugin.c_str(), library);
  // WebGPU goes by its option `adapterIndex` instead.
  int skipped = plugin == "webgpu" ? 0 : settings["gpu"]["index"].number();
  for (const auto& device : environment().GetEpDevices()) {
    if (built_in.count(device.EpName()) == 0 && skipped-- == 0) return device;
  }
  throw std::runtime_error("the plugin does not find its device; check the driver");
}

// Runs the model once on these inputs, of any shape that it takes. Each stream needs its own.
Call make_call(const Inputs& inputs = sample_inputs) {
  static const Ort::ConstEpDevice device = plugin_device();
  Ort::SessionOptions options = session_options();
  const Options own = settings["options"].members("provider.");
  const std::unordered_map<std::string, std::string> chosen(own.begin(), own.end());
  options.AppendExecutionProvider_V2(environment(), {device}, chosen);
  return host_call(std::make_shared<Ort::Session>(environment(), model_file.c_str(), options),
                   inputs);
}

int main(int argc, char** argv) { time_streams(make_call, argc, argv); }
