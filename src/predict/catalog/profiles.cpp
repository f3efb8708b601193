#include "predict/catalog/profiles.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <functional>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/using_file.hpp"
#include "base/writing.hpp"
#include "predict/built_in/built_in.hpp"
#include "predict/built_in/phones.hpp"
#include "predict/imports/importing.hpp"
#include "predict/imports/slim_table.hpp"
#include "predict/profile_file.hpp"

namespace infermeter {
namespace {

constexpr size_t longest_name = 64;

// Empty for a user with no home. The XDG specification has relative paths ignored.
Path profile_folder() {
  for (const auto& [variable, below] : {std::pair{"XDG_DATA_HOME", ""}, {"HOME", ".local/share"}}) {
    const Path value = environment_variable(variable);
    if (value.is_absolute()) return value / below / "infermeter" / "profiles";
  }
  return {};
}

// It must be safe as a file's name, and never be taken for a pattern, a list or a flag.
bool is_name(const std::string& name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c >= 0x80; };
  return !name.empty() && name.size() <= longest_name && is_plain(name.front()) &&
         printable(name) == name && std::ranges::all_of(name, [&](char c) {
           return is_plain(c) || contains("-_.+", {&c, 1});
         });
}

std::optional<Path> find_installed(const std::string& name) {
  for (const Path& file : installed_profiles()) {
    if (lower(file.stem().string()) == lower(name)) return file;
  }
  return std::nullopt;
}

std::vector<NamedProfile> matching(const std::string& pattern) {
  const std::vector<Path> installed = installed_profiles();
  std::vector<NamedProfile> found = map_list(
      installed, [](const Path& file) { return NamedProfile{file.stem().string(), file}; });
  for (std::string& name : built_in_names()) {
    // A later version may have come to use the name of an installed profile.
    const auto hides_it = [&](const Path& file) { return lower(file.stem().string()) == name; };
    if (std::ranges::none_of(installed, hides_it)) found.push_back({std::move(name)});
  }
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

void open_file(const Path& path, ProfileUse use, std::optional<int64_t> threads,
               const std::function<void(DeviceProfile)>& add) {
  const auto add_as = [&](const std::string& name, DeviceProfile profile) {
    profile.name = name;
    add(std::move(profile));
  };
  const Blob bytes = map_file(path);
  const std::string extension = lower(path.extension().string());
  if (is_pickle(bytes.view()) || extension == ".pkl" || extension == ".csv")
    return add_as(path, import_profile({.files = {path}, .default_threads = threads}).profile);
  if (!bytes.view().starts_with(phone_format)) return add(load_profile(path, use));
  const auto parameters = using_file(path, [&] { return parse_phone_parameters(bytes.view()); });
  for (const auto& entry : parameters.entries)
    add_as(path.string() + ":" + entry.name, phone_profile(parameters, entry));
}

}  // namespace

DeviceProfile NamedProfile::open(ProfileUse use) const {
  if (file.empty()) return built_in_profile(name);
  DeviceProfile profile = load_profile(file, use);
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

std::vector<DeviceProfile> open_profiles(const std::vector<std::string>& lists,
                                         std::vector<Path>& files, ProfileUse use,
                                         std::optional<int64_t> threads) {
  std::vector<DeviceProfile> profiles;
  const auto add = [&](DeviceProfile profile) {
    if (!has(profiles, profile.name, &DeviceProfile::name)) profiles.push_back(std::move(profile));
  };
  for (const std::string& list : lists) {
    for (const std::string& name : is_file(list) ? std::vector{list} : split(list, ",")) {
      if (is_file(name) || contains(name, "/")) {
        open_file(files.emplace_back(name), use, threads, add);
        continue;
      }
      for (const NamedProfile& each : find_profiles(name)) {
        if (!each.file.empty()) files.push_back(each.file);
        add(each.open(use));
      }
    }
  }
  return profiles;
}

std::vector<Path> installed_profiles() {
  std::vector<Path> files = list_folder(profile_folder());
  std::erase_if(files, [](const Path& file) {
    return file.extension() != ".json" || !is_name(file.stem().string());
  });
  return files;
}

void check_installable(const std::string& name, bool replaces) {
  if (!is_name(name)) {
    throw InputError(fmt::format(
        "{} cannot name a profile; give --name up to {} letters, digits and - _ . +, starting with "
        "a letter or a digit",
        quote(name), longest_name));
  }
  if (has(built_in_names(), lower(name))) {
    throw InputError(quote(name) + " is a built-in profile; choose another --name");
  }
  if (profile_folder().empty()) {
    throw InputError("there is no folder for profiles; set XDG_DATA_HOME to an absolute path");
  }
  if (const auto there = find_installed(name); there && !replaces) {
    throw InputError("a profile is already installed as " + quote(there->stem().string()) +
                     "; choose another --name, or replace it with --force");
  }
}

Path install_profile(const DeviceProfile& profile, const std::string& name, bool replaces) {
  check_installable(name, replaces);
  const Path folder = profile_folder();
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    throw InputError(fmt::format("cannot make {}: {}; set XDG_DATA_HOME to a folder of your own",
                                 quote(folder.string()), error.message()));
  }
  // Of two commands that want one name at the same moment, the second must see the first's file.
  const PathLock lock(folder / lower(name));
  check_installable(name, replaces);
  Path file = find_installed(name).value_or(folder / (name + ".json"));
  check_writable(file);
  write_file(file, write_profile(profile));
  return file;
}

Path remove_profile(const std::string& name) {
  const auto file = find_installed(name);
  if (!file) {
    throw InputError("no profile is installed as " + quote(name) +
                     "; `profiles list` shows which are");
  }
  std::error_code error;
  std::filesystem::remove(*file, error);
  if (error) throw RunError("cannot remove " + quote(file->string()) + ": " + error.message());
  return *file;
}

}  // namespace infermeter
