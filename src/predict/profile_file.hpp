#pragma once

#include <string>
#include <string_view>

#include "base/files.hpp"
#include "predict/device_profile.hpp"

namespace infermeter {

/// Every field that schema 1 lacks is optional, so it reads as it is.
inline constexpr int profile_schema = 2;

enum class ProfileUse {
  any,
  predicting,  ///< which skips the rows of generated networks, and so most of a file
};

/// One JSON document, as docs/device-profiles.md describes it.
std::string write_profile(const DeviceProfile& profile);
/// Throws InputError for text that is cut off, edited, newer, or no profile.
DeviceProfile parse_profile(std::string_view text, ProfileUse use = ProfileUse::any);
/// The same, naming the file. The profile is named after it.
DeviceProfile load_profile(const Path& path, ProfileUse use = ProfileUse::any);
/// The one that writing to `path` would replace, if any. Throws InputError for any other content.
std::optional<DeviceProfile> load_profile_to_replace(const Path& path);

}  // namespace infermeter
