#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace fs = std::filesystem;
namespace {

// `folders` are those already entered, since links can make a loop.
void hash_contents(const Path& path, XXH64_hash_t& hash, std::set<Path>& folders,
                   const DigestOptions& options) {
  throw_if_interrupted();
  std::error_code error;
  if (fs::is_directory(path, error) && folders.insert(fs::canonical(path, error)).second) {
    for (const Path& entry : list_folder(path)) {
      const std::string name = entry.filename();
      if (options.stop.stop_requested()) return;
      if (name.starts_with('.') || (options.takes && !options.takes(entry))) continue;
      hash = XXH3_64bits_withSeed(name.data(), name.size(), hash);
      hash_contents(entry, hash, folders, options);
    }
  }
  if (!fs::is_regular_file(path, error)) return;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string piece(size_t{1} << 16U, '\0');
  for (ssize_t got = 0; file && !options.stop.stop_requested() &&
                        (got = read(file.get(), piece.data(), piece.size())) > 0;)
    hash = XXH3_64bits_withSeed(piece.data(), static_cast<size_t>(got), hash);
}

}  // namespace

Blob map_file(const Path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  const std::string name = quote(path.string());
  if (!file || fstat(file.get(), &status) != 0) {
    throw InputError(fmt::format("cannot read {}: {}", name, errno_text()));
  }
  if (S_ISDIR(status.st_mode)) throw InputError(name + " is a folder; name a file inside it");
  if (!S_ISREG(status.st_mode)) throw InputError(name + " is not a regular file; save it as one");
  return Blob::map(file.get(), static_cast<size_t>(status.st_size));
}

std::string read_system_file(const Path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t got = 0; file && (got = read(file.get(), buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<size_t>(got));
  }
  return text;
}

std::vector<Path> list_folder(const Path& folder) {
  std::vector<Path> entries;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    entries.push_back(at->path());
  }
  std::ranges::sort(entries);
  return entries;
}

bool same_file(const Path& a, const Path& b) {
  std::error_code error;
  const auto resolved = [&](const Path& path) {
    const Path real = fs::weakly_canonical(fs::absolute(path, error), error);
    return error ? path : real;
  };
  return fs::equivalent(a, b, error) || resolved(a) == resolved(b);
}

std::string digest(const Blob& bytes) {
  XXH64_hash_t hash = 0;
  bytes.for_each_piece([&](std::string_view piece) {
    hash = XXH3_64bits_withSeed(piece.data(), piece.size(), hash);
  });
  return fmt::format("{:016x}", hash);
}

std::string digest_unmapped(const Path& path, const DigestOptions& options) {
  XXH64_hash_t hash = 0;
  std::set<Path> folders;
  hash_contents(path, hash, folders, options);
  return fmt::format("{:016x}", hash);
}

}  // namespace infermeter
