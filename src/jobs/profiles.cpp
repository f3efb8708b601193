#include "jobs/profiles.hpp"

#include "predict/profile_file.hpp"

namespace infermeter {

std::vector<DeviceProfile> open_profiles(const std::string& name, std::vector<Path>& files) {
  std::vector<DeviceProfile> profiles;
  profiles.push_back(load_profile(files.emplace_back(name)));
  return profiles;
}

}  // namespace infermeter
