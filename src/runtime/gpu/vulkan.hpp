#pragma once

#include <string>
#include <vector>

namespace infermeter {

struct VulkanAdapter {
  std::string name;
  std::string version;  ///< of Vulkan
  bool is_software;
};

/// In the order of a program that wants speed: discrete GPUs, integrated ones, and last those that
/// compute on the CPU. Throws UnsupportedError when Vulkan's loader is missing.
std::vector<VulkanAdapter> vulkan_adapters();

}  // namespace infermeter
