#pragma once

// How `profiles` describes a profile.

#include <span>
#include <string>

#include "base/json.hpp"
#include "cli/screenful.hpp"
#include "predict/device_profile.hpp"

namespace infermeter {

struct ShownProfile {
  DeviceProfile profile;
  std::string kind;  ///< `built-in`, `installed` or `file`
};

/// Explains the columns `error` and `FLOPs`.
inline constexpr const char* error_legend =
    "error is the mean on held-out cases, and FLOPs is the same for a prediction from FLOPs alone";
/// One of the setting's errors as a percentage, or a dash where nothing was held out.
std::string error_text(const Setting& setting, double error);

/// One line for each setting, and each origin once. With `is_by_device`, the built-in profiles of
/// a device share a line.
void add_profile_list(Screenful& screen, std::span<const ShownProfile> shown,
                      bool is_by_device = false);
void add_profile_details(Screenful& screen, std::span<const ShownProfile> shown);
/// An object, to which a command may add its own fields.
Json profile_json(std::span<const ShownProfile> shown);

}  // namespace infermeter
