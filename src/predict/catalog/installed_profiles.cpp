#include "predict/catalog/installed_profiles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
#include "predict/phones/parameters.hpp"
#include "predict/profile_file.hpp"

namespace infermeter {
namespace {

constexpr size_t longest_name = 64;

// Empty for a user with no home. The XDG specification has relative paths ignored.
Path profile_folder() {
  for (const auto& [variable, below] : {std::pair{"XDG_DATA_HOME", ""}, {"HOME", ".local/share"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value == '/') return Path(value) / below / "infermeter" / "profiles";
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

}  // namespace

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
  if (find_built_in_phone(lower(name)) != nullptr) {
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
