#pragma once

// The profiles that a user keeps under names of their own. Names ignore letter case.

#include <string>
#include <vector>

#include "base/files.hpp"
#include "predict/device_profile.hpp"

namespace infermeter {

/// One file for each, named after it, in `infermeter/profiles` under XDG_DATA_HOME.
std::vector<Path> installed_profiles();

/// Throws InputError, with the remedy, unless a profile could be installed under this name.
void check_installable(const std::string& name, bool replaces);
/// Returns the new file. A profile of that name is kept unless `replaces` says otherwise. Throws
/// InputError and RunError.
Path install_profile(const DeviceProfile& profile, const std::string& name, bool replaces);
/// Returns the file that is gone. Throws InputError and RunError.
Path remove_profile(const std::string& name);

}  // namespace infermeter
