#include "backends/onnxruntime/plugins.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "runtime/gpu/vulkan.hpp"

namespace infermeter {
namespace {

constexpr int64_t first_version_with_plugins = 23;
constexpr const char* allow_software = "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER";

void check_index(int64_t index, size_t count, const std::string& name) {
  if (std::cmp_less(index, count)) return;
  throw UnsupportedError(fmt::format(
      "there is no GPU {} among the {} that {} sees; pass a lower --gpu", index, count, name));
}

// The provider lists the GPUs that the kernel shows, but runs on what Vulkan gives it. So only
// Vulkan can say whether that is hardware.
Plugin choose_webgpu_adapter(int64_t index) {
  const std::vector<VulkanAdapter> adapters = vulkan_adapters();
  if (adapters.empty())
    throw UnsupportedError("Vulkan sees no GPU; install your GPU's Vulkan driver");
  check_index(index, adapters.size(), "Vulkan");
  const VulkanAdapter& adapter = adapters[index];
  if (adapter.is_software && environment_variable(allow_software) != "1") {
    throw UnsupportedError(
        fmt::format("{} is a software adapter, which computes on the CPU; install your GPU's "
                    "Vulkan driver, or set {}=1 to measure it",
                    adapter.name, allow_software));
  }
  // Without it, the provider offers nothing in a container that hides the GPU from the kernel's
  // list.
  setenv(allow_software, "1", 1);
  Plugin plugin{
      .adapter = adapter.name, .driver = adapter.version, .is_software = adapter.is_software};
  if (index > 0) plugin.options["adapterIndex"] = std::to_string(index);
  return plugin;
}

std::vector<Ort::ConstEpDevice> devices_of(const OnnxRuntime& runtime, const Path& library) {
  std::vector<Ort::ConstEpDevice> devices = runtime.environment.GetEpDevices();
  std::erase_if(devices, [&](const Ort::ConstEpDevice& device) {
    const char* path = device.EpMetadata().GetValue("library_path");
    return path == nullptr || !same_file(path, library);
  });
  return devices;
}

void register_plugin(const OnnxRuntime& runtime, const std::string& name, const Path& library) {
  // TensorRT RTX's wheel leaves it to its Python code to load these.
  for (const char* needed : {"libtensorrt_rtx", "libtensorrt_onnxparser_rtx"}) {
    for (const Path& file : list_folder(library.parent_path())) {
      if (file.filename().string().starts_with(needed)) const Library loaded(file);
    }
  }
  const Ort::Status status(Ort::GetApi().RegisterExecutionProviderLibrary(
      runtime.environment, name.c_str(), library.c_str()));
  if (status.IsOK() || contains(status.GetErrorMessage(), "already registered")) return;
  throw UnsupportedError(fmt::format(
      "ONNX Runtime {} cannot load the plugin {}; install versions that suit each other ({})",
      runtime.version, quote(library.string()), one_line(status.GetErrorMessage())));
}

}  // namespace

PluginFiles plugins_in_reach(const RuntimeSettings& settings) {
  return find_plugins(settings.option(plugin_option).value_or(""));
}

Plugin open_plugin(const OnnxRuntime& runtime, const std::string& name, const Path& library,
                   int64_t index) {
  if (runtime.minor_version < first_version_with_plugins) {
    throw UnsupportedError(
        fmt::format("ONNX Runtime {} takes no plugin providers; install 1.{} or later",
                    runtime.version, first_version_with_plugins));
  }
  const bool is_webgpu = name == "webgpu";
  Plugin plugin = is_webgpu ? choose_webgpu_adapter(index) : Plugin{};
  // A second try is refused, and leaves the first one's provider broken (1.32).
  if (devices_of(runtime, library).empty()) register_plugin(runtime, name, library);
  const std::vector<Ort::ConstEpDevice> devices = devices_of(runtime, library);
  if (devices.empty()) {
    throw UnsupportedError(fmt::format(
        "the {} provider finds no device of its kind here; see that its driver is installed",
        name));
  }
  if (!is_webgpu) check_index(index, devices.size(), name);
  plugin.device = devices[is_webgpu ? 0 : index];
  if (!is_webgpu) {
    const Ort::ConstHardwareDevice hardware = plugin.device.Device();
    constexpr std::array kinds = {"CPU", "GPU", "NPU"};
    plugin.adapter = fmt::format("{} {}", hardware.Vendor(), kinds.at(hardware.Type()));
    plugin.driver = "unknown";
  }
  return plugin;
}

}  // namespace infermeter
