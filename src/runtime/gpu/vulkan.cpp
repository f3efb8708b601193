#include "runtime/gpu/vulkan.hpp"

#include <fmt/format.h>

#include <array>
#include <map>

#include "base/error.hpp"
#include "base/library.hpp"
#include "base/lists.hpp"

namespace infermeter {
namespace {

// Vulkan 1.0's structures, which never change, as far as they are used.
struct InstanceRequest {
  int32_t structure_type = 1;
  std::array<const void*, 7> nothing_asked{};
};

struct AdapterProperties {
  uint32_t api_version;
  std::array<uint32_t, 3> ids;
  uint32_t type;
  std::array<char, 256> name;
  std::array<uint64_t, 128> limits;
};

constexpr uint32_t cpu_type = 4;
// By type: other, integrated, discrete, virtual, CPU.
constexpr std::array preference = {3, 1, 0, 2, 4};

Library load_vulkan() try { return Library("libvulkan.so.1"); } catch (const UnsupportedError&) {
  throw UnsupportedError(
      "Vulkan's loader (libvulkan.so.1) was not found; install libvulkan1 and your GPU's Vulkan "
      "driver");
}

}  // namespace

std::vector<VulkanAdapter> vulkan_adapters() {
  const Library vulkan = load_vulkan();
  const InstanceRequest request;
  void* instance = nullptr;
  if (vulkan.function<int(const InstanceRequest*, void*, void**)>("vkCreateInstance")(
          &request, nullptr, &instance) != 0) {
    return {};
  }
  std::array<void*, 64> handles{};
  auto count = static_cast<uint32_t>(handles.size());
  if (vulkan.function<int(void*, uint32_t*, void**)>("vkEnumeratePhysicalDevices")(
          instance, &count, handles.data()) < 0) {
    count = 0;
  }
  std::multimap<int, VulkanAdapter> ranked;
  for (uint32_t i = 0; i < count; ++i) {
    AdapterProperties found{};
    vulkan.function<void(void*, AdapterProperties*)>("vkGetPhysicalDeviceProperties")(handles.at(i),
                                                                                      &found);
    const std::string version =
        fmt::format("Vulkan {}.{}", found.api_version >> 22U, (found.api_version >> 12U) & 1023U);
    ranked.insert(
        {preference.at(found.type), {found.name.data(), version, found.type == cpu_type}});
  }
  vulkan.function<void(void*, void*)>("vkDestroyInstance")(instance, nullptr);
  return map_list(ranked, [](const auto& entry) { return entry.second; });
}

}  // namespace infermeter
