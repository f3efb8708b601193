#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "predict/device_profile.hpp"

namespace infermeter {

/// The profiles that a `--profile` names, adding the files that it read to `files`. Throws
/// InputError.
std::vector<DeviceProfile> open_profiles(const std::string& name, std::vector<Path>& files);

}  // namespace infermeter
