#include "predict/catalog/profiles.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "predict/catalog/installed_profiles.hpp"
#include "predict/imports/importing.hpp"
#include "predict/imports/slim_table.hpp"
#include "predict/phones/parameters.hpp"
#include "predict/profile_file.hpp"

namespace infermeter {
namespace {

std::vector<NamedProfile> matching(const std::string& pattern) {
  std::vector<NamedProfile> found;
  for (const Path& file : installed_profiles()) found.push_back({file.stem().string(), file});
  for (const auto& entry : built_in_phones().entries) found.push_back({entry.name});
  std::erase_if(found, [&](const NamedProfile& each) {
    return ::fnmatch(pattern.c_str(), each.name.c_str(), FNM_CASEFOLD) != 0;
  });
  return found;
}

// The names that share the longest start with one that is not there.
std::string names_like(const std::string& name) {
  constexpr size_t shortest = 3;
  for (size_t length = std::min(name.size(), name.find_first_of("*?[")); length >= shortest;
       --length) {
    std::vector<std::string> names;
    for (const NamedProfile& each : matching(name.substr(0, length) + "*")) {
      names.push_back(each.name);
    }
    if (!names.empty()) return ", such as " + quote_list(names, 4);
  }
  return "";
}

bool is_file(const Path& path) {
  std::error_code error;
  return std::filesystem::exists(path, error) && !std::filesystem::is_directory(path, error);
}

std::vector<DeviceProfile> open_file(const Path& path) {
  std::vector<DeviceProfile> profiles;
  const Blob bytes = map_file(path);
  if (is_pickle(bytes.view()) || path.extension() == ".pkl" || path.extension() == ".csv") {
    Imported imported = import_profile({{path}});
    imported.profile.name = path.string();
    profiles.push_back(std::move(imported.profile));
    return profiles;
  }
  if (!is_phone_parameters(bytes.view())) {
    profiles.push_back(load_profile(path));
    return profiles;
  }
  try {
    const PhoneParameters parameters = parse_phone_parameters(bytes.view());
    for (const auto& entry : parameters.entries) {
      profiles.push_back(phone_profile(parameters, entry));
      profiles.back().name = path.string() + ":" + entry.name;
    }
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot use {}: {}", quote(path.string()), error.what()));
  }
  return profiles;
}

}  // namespace

DeviceProfile NamedProfile::open() const {
  if (file.empty()) return phone_profile(built_in_phones(), *find_built_in_phone(name));
  DeviceProfile profile = load_profile(file);
  profile.name = name;
  return profile;
}

std::vector<NamedProfile> find_profiles(const std::string& pattern) {
  std::vector<NamedProfile> found = matching(pattern);
  if (found.empty() && pattern != "*") {
    throw InputError(fmt::format(
        "{} is neither a file nor the name of a profile; `profiles list` shows the names{}",
        quote(pattern), names_like(pattern)));
  }
  return found;
}

std::vector<DeviceProfile> open_profiles(const std::string& name, std::vector<Path>& files) {
  if (!is_file(name) && contains(name, ",")) return open_profiles(split(name, ","), files);
  if (is_file(name) || contains(name, "/")) return open_file(files.emplace_back(name));
  std::vector<DeviceProfile> profiles;
  for (const NamedProfile& each : find_profiles(name)) {
    if (!each.file.empty()) files.push_back(each.file);
    profiles.push_back(each.open());
  }
  return profiles;
}

std::vector<DeviceProfile> open_profiles(const std::vector<std::string>& names,
                                         std::vector<Path>& files) {
  std::vector<DeviceProfile> profiles;
  for (const std::string& name : names) {
    for (DeviceProfile& profile : open_profiles(name, files)) {
      if (std::ranges::count(profiles, profile.name, &DeviceProfile::name) == 0) {
        profiles.push_back(std::move(profile));
      }
    }
  }
  return profiles;
}

}  // namespace infermeter
