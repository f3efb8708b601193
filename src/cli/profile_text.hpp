#pragma once

// How `profiles` describes a profile.

#include <span>
#include <string>

#include "predict/device_profile.hpp"

namespace infermeter {

struct ShownProfile {
  DeviceProfile profile;
  std::string kind;  ///< `built-in`, `installed` or `file`
};

/// One line for each setting, and each origin once.
std::string write_profile_list(std::span<const ShownProfile> shown);
std::string write_profile_details(std::span<const ShownProfile> shown);
std::string write_profile_json(std::span<const ShownProfile> shown);

}  // namespace infermeter
