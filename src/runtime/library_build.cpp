#include "runtime/library_build.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/text.hpp"

namespace infermeter {
namespace {

// A GPU's libraries hold gigabytes. The two ends of one have its build id, its symbols and the size
// of each section.
std::string digest_of_library(const Path& file, size_t end_bytes) {
  const Blob bytes = map_file(file);
  if (bytes.size() <= 2 * end_bytes) return digest(bytes);
  return digest(Blob(fmt::format("{} {} {}", bytes.size(), digest(bytes.slice(0, end_bytes)),
                                 digest(bytes.slice(bytes.size() - end_bytes, end_bytes)))));
}

}  // namespace

std::map<std::string, std::string> describe_build(const Path& library) {
  namespace fs = std::filesystem;
  std::error_code absent;
  const Path real = fs::canonical(library, absent);
  if (!fs::is_regular_file(real, absent)) return {};
  std::map<std::string, std::string> digests = {{"main", digest_of_library(real, 32U << 20U)}};
  const std::string family = split(real.filename().string(), "_.-").front();
  for (const Path& file : list_folder(real.parent_path())) {
    const std::string name = file.filename();
    if (file != real && name.starts_with(family) && contains(name, ".so") &&
        fs::is_regular_file(fs::symlink_status(file, absent)) && access(file.c_str(), R_OK) == 0) {
      digests[name] = digest_of_library(file, 256U << 10U);
    }
  }
  return digests;
}

}  // namespace infermeter
