#pragma once

#include <string_view>

#include "base/descriptor.hpp"
#include "base/files.hpp"

namespace infermeter {

/// A private folder in the system's temporary folder, removed with this object. Making or removing
/// one also removes those that killed runs left behind.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const Path& folder() const { return folder_; }
  /// A path in the folder that was not handed out before.
  Path new_path(std::string_view suffix);

 private:
  Path folder_;
  Descriptor lock_;
  int paths_given_ = 0;
};

/// Owns a scratch file and removes it.
class ScratchFile {
 public:
  ScratchFile() = default;
  explicit ScratchFile(Path path) : path_(std::move(path)) {}
  ScratchFile(ScratchFile&& other) noexcept { path_.swap(other.path_); }
  ScratchFile& operator=(ScratchFile&& other) noexcept {
    path_.swap(other.path_);
    return *this;
  }
  ~ScratchFile() {
    if (!path_.empty()) unlink(path_.c_str());
  }

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace infermeter
