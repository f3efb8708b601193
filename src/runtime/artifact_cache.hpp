#pragma once

#include <optional>
#include <string>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace infermeter {

struct CacheSettings {
  Path folder;  ///< empty for the usual one
  double limit_bytes = 5.0 * (1U << 30U);
  bool enabled = true;
};

/// Compiled models, kept between runs. An entry is one file that is written atomically and carries
/// a digest, so any number of runs can share a folder without locks.
class ArtifactCache {
 public:
  /// The usual folder is $INFERMETER_CACHE, or else `infermeter` in the user's cache folder.
  explicit ArtifactCache(CacheSettings settings);

  /// Copies an entry to `target`, and returns the time that it took to compile. Nothing when there
  /// is none, or when it is damaged.
  std::optional<Seconds> fetch(const std::string& key, const Path& target) const;
  /// Then removes the entries that were used longest ago, down to the limit. Throws RunError.
  void store(const std::string& key, const Path& artifact, Seconds compile_time) const;

  struct Usage {
    int64_t entries = 0;
    double bytes = 0;
  };
  const Path& folder() const { return settings_.folder; }
  Usage usage() const;
  /// Removes the entries, and no other files.
  void clear() const { shrink_to(0); }

 private:
  Path path_of(const std::string& key) const;
  void shrink_to(double bytes) const;

  CacheSettings settings_;
};

}  // namespace infermeter
