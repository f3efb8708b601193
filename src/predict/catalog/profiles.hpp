#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "predict/profile_file.hpp"

namespace infermeter {

/// A profile that goes by a name.
struct NamedProfile {
  std::string name;
  Path file;  ///< empty for one that is built in

  /// Throws InputError.
  DeviceProfile open(ProfileUse use = ProfileUse::any) const;
};

/// Those whose names match a shell pattern, in any letter case: the installed ones, then the
/// built-in ones. Throws InputError, with names like it, when it is not `*` and matches none.
std::vector<NamedProfile> find_profiles(const std::string& pattern);

/// The profiles that the values of `--profile` name, each once. A value is a file, or else a comma
/// list of files, names and patterns. Adds the files that it read to `files`. `threads` is the
/// count for a table of timings that gives none. Throws InputError.
std::vector<DeviceProfile> open_profiles(const std::vector<std::string>& lists,
                                         std::vector<Path>& files, ProfileUse use = ProfileUse::any,
                                         std::optional<int64_t> threads = {});

/// The profiles that a user keeps under names of their own, which ignore letter case: one file for
/// each, named after it, in `infermeter/profiles` under XDG_DATA_HOME.
std::vector<Path> installed_profiles();

/// Throws InputError, with the remedy, unless a profile could be installed under this name.
void check_installable(const std::string& name, bool replaces);
/// Returns the new file. A profile of that name is kept unless `replaces` says otherwise. Throws
/// InputError and RunError.
Path install_profile(const DeviceProfile& profile, const std::string& name, bool replaces);
/// Returns the file that is gone. Throws InputError and RunError.
Path remove_profile(const std::string& name);

}  // namespace infermeter
