#include "runtime/locate.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace fs = std::filesystem;
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Wheels hold their libraries under versioned names only.
std::optional<Path> library_in(const Path& folder, std::string_view library) {
  for (const Path& file : list_folder(folder)) {
    const std::string name = file.filename();
    if (name == library || name.starts_with(std::string(library) + ".")) return file;
  }
  return std::nullopt;
}

std::optional<Path> wheel_in(const Path& prefix, const RuntimePackage& package) {
  for (const Path& python : list_folder(prefix / "lib")) {
    if (!python.filename().string().starts_with("python3")) continue;
    for (const char* packages : {"site-packages", "dist-packages"}) {
      if (auto file = library_in(python / packages / package.folder, package.library)) return file;
    }
  }
  return std::nullopt;
}

// The environment of the `python3` that the user would get comes first.
std::vector<Path> python_prefixes() {
  std::vector<Path> prefixes;
  std::error_code error;
  for (const std::string& folder : split(variable("PATH"), ":")) {
    if (folder.starts_with('/') && fs::exists(Path(folder) / "python3", error)) {
      prefixes.push_back(Path(folder) / "..");
      break;
    }
  }
  prefixes.insert(prefixes.end(),
                  {variable("VIRTUAL_ENV"), variable("CONDA_PREFIX"),
                   fs::read_symlink("/proc/self/exe", error).parent_path().parent_path(),
                   INFERMETER_PYTHON_PREFIX, variable("HOME") + "/.local", "/usr/local"});
  std::erase(prefixes, Path());
  return prefixes;
}

Path named_library(const RuntimePackage& package, const Path& named) {
  std::error_code error;
  if (!fs::is_directory(named, error)) return named;
  // A build folder, an unpacked release, site-packages, the package in it, or an environment.
  for (const Path& folder : {named, named / "lib", named / "runtime/lib/intel64",
                             named / package.folder, named / Path(package.folder).filename()}) {
    if (auto file = library_in(folder, package.library)) return *file;
  }
  if (auto file = wheel_in(named, package)) return *file;
  throw UnsupportedError(fmt::format("{} holds no {}", quote(named.string()), package.library));
}

}  // namespace

Library load_runtime(const RuntimePackage& package, const std::string& named) {
  if (!named.empty()) return Library(fs::absolute(named_library(package, named)));
  for (const Path& prefix : python_prefixes()) {
    if (const auto file = wheel_in(prefix, package)) return Library(fs::canonical(*file));
  }
  try {
    return Library(package.library);
  } catch (const UnsupportedError&) {
    throw UnsupportedError(
        fmt::format("{} was not found; run `pip install {}`, or pass --runtime {}=PATH",
                    package.library, package.wheel, package.backend));
  }
}

}  // namespace infermeter
