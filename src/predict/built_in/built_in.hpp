#pragma once

#include <string>
#include <vector>

#include "predict/device_profile.hpp"

namespace infermeter {

/// Of the phones, the boards and the GPU, in lower case.
std::vector<std::string> built_in_names();
/// `name` must be one of those.
DeviceProfile built_in_profile(const std::string& name);

}  // namespace infermeter
