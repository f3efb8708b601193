#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "predict/device_profile.hpp"

namespace infermeter {

/// A profile that goes by a name.
struct NamedProfile {
  std::string name;
  Path file;  ///< empty for one that is built in

  /// Throws InputError.
  DeviceProfile open() const;
};

/// Those whose names match a shell pattern, in any letter case: the installed ones, then the
/// built-in ones. Throws InputError, with names like it, when it is not `*` and matches none.
std::vector<NamedProfile> find_profiles(const std::string& pattern);

/// The profiles that a `--profile` names: a file, or else a comma list of files, names and
/// patterns. Adds the files that it read to `files`. Throws InputError.
std::vector<DeviceProfile> open_profiles(const std::string& name, std::vector<Path>& files);
/// The same for several, with each profile once.
std::vector<DeviceProfile> open_profiles(const std::vector<std::string>& names,
                                         std::vector<Path>& files);

}  // namespace infermeter
