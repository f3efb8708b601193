#include "runtime/artifact_cache.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"

namespace infermeter {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view entry_extension = ".infermeter-artifact";
// An entry is the artifact, then its compile time in milliseconds, then a digest of both and the
// key.
constexpr size_t field_bytes = 16;

Path usual_folder() {
  if (Path own = environment_variable("INFERMETER_CACHE"); !own.empty()) return own;
  if (const Path caches = environment_variable("XDG_CACHE_HOME"); !caches.empty())
    return caches / "infermeter";
  const Path home = environment_variable("HOME");
  return home.empty() ? home : home / ".cache" / "infermeter";
}

std::string seal(const std::string& key, const Blob& artifact, std::string_view time) {
  return digest(Blob(fmt::format("{} {} {}", key, digest(artifact), time)));
}

struct Entry {
  Path path;
  double bytes;
  fs::file_time_type used;
};

std::vector<Entry> list_entries(const Path& folder) {
  std::vector<Entry> entries;
  for (const Path& path : list_folder(folder)) {
    // Another run may remove it meanwhile.
    std::error_code no_size;
    std::error_code no_time;
    Entry entry{path, static_cast<double>(fs::file_size(path, no_size)),
                fs::last_write_time(path, no_time)};
    if (path.extension() == entry_extension && !no_size && !no_time)
      entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

ArtifactCache::ArtifactCache(CacheSettings settings) : settings_(std::move(settings)) {
  if (settings_.folder.empty()) settings_.folder = usual_folder();
  if (settings_.folder.empty()) settings_.enabled = false;
}

Path ArtifactCache::path_of(const std::string& key) const {
  return settings_.folder / (digest(Blob(key)) + std::string(entry_extension));
}

std::optional<Seconds> ArtifactCache::fetch(const std::string& key, const Path& target) const {
  if (!settings_.enabled) return std::nullopt;
  Blob entry;
  try {
    entry = map_file(path_of(key));
  } catch (const InputError&) {
    return std::nullopt;
  }
  if (entry.size() < 2 * field_bytes) return std::nullopt;
  const Blob artifact = entry.slice(0, entry.size() - 2 * field_bytes);
  const std::string_view time = entry.view().substr(artifact.size(), field_bytes);
  if (!entry.view().ends_with(seal(key, artifact, time))) return std::nullopt;
  AtomicFile copy(target);
  copy.write(artifact);
  copy.commit(Durability::scratch);
  std::error_code ignored;
  fs::last_write_time(path_of(key), fs::file_time_type::clock::now(), ignored);
  return from_ms(parse_double(time).value_or(0));
}

void ArtifactCache::store(const std::string& key, const Path& artifact,
                          Seconds compile_time) const {
  if (!settings_.enabled) return;
  const Blob bytes = map_file(artifact);
  if (static_cast<double>(bytes.size()) > settings_.limit_bytes) {
    throw RunError(
        fmt::format("it is larger than the limit of {}", format_bytes(settings_.limit_bytes)));
  }
  std::error_code shows_on_writing;
  fs::create_directories(settings_.folder, shows_on_writing);
  const std::string time = fmt::format("{:{}.3f}", to_ms(compile_time), field_bytes);
  AtomicFile file(path_of(key));
  file.write(bytes);
  file.write(time + seal(key, bytes, time));
  file.commit(Durability::scratch);
  shrink_to(settings_.limit_bytes);
}

ArtifactCache::Usage ArtifactCache::usage() const {
  Usage total;
  for (const Entry& entry : list_entries(settings_.folder))
    total = {total.entries + 1, total.bytes + entry.bytes};
  return total;
}

void ArtifactCache::shrink_to(double bytes) const {
  std::vector<Entry> entries = list_entries(settings_.folder);
  std::ranges::sort(entries, std::greater(), &Entry::used);
  double held = 0;
  for (const Entry& entry : entries) {
    held += entry.bytes;
    std::error_code gone_already;
    if (held > bytes || bytes == 0) fs::remove(entry.path, gone_already);
  }
}

}  // namespace infermeter
