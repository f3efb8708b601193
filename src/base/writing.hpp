#pragma once

// Writing files so that neither a failure nor another process leaves half of one.

#include <functional>
#include <list>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/files.hpp"

namespace infermeter {

/// The absolute path that writing to `path` reaches, through links that may dangle.
Path follow_links(const Path& path);
/// Whether the path leads to a device, a pipe or a process's open file, such as standard output.
/// Those can be written to but not replaced.
bool is_stream(const Path& path);
/// Throws InputError unless an AtomicFile could be written there. Leaves the file as it is, and
/// removes the drafts that killed processes left beside it.
void check_writable(const Path& path);

enum class Durability { scratch, synced };

/// A file that replaces its path all at once on `commit`, or not at all. Throws RunError.
class AtomicFile {
 public:
  explicit AtomicFile(const Path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void write(const Blob& bytes);
  size_t size() const { return size_; }
  void commit(Durability durability = Durability::synced);

 private:
  friend class FileGroup;

  void flush(Durability durability);
  void write_through(std::string_view bytes);

  Path target_;
  Path draft_;  // empty for a stream, and once committed
  Descriptor file_;
  std::string buffer_;
  size_t size_ = 0;
};

void write_file(const Path& path, std::string_view bytes);

/// Files that replace their paths together or not at all. Throws RunError.
class FileGroup {
 public:
  /// Add a file after those that it refers to: it is absent while they change.
  AtomicFile& add(const Path& path) { return files_.emplace_back(path); }
  void commit();

 private:
  std::list<AtomicFile> files_;
};

/// Makes the other processes that lock the same path wait. The path need not exist, but its folder
/// must. A stream is not locked.
class PathLock {
 public:
  /// Calls `on_wait` once if it has to wait. Throws RunError, or Interrupted while it waits.
  explicit PathLock(const Path& path, const std::function<void()>& on_wait = {});
  PathLock(const PathLock&) = delete;
  PathLock& operator=(const PathLock&) = delete;
  ~PathLock();

 private:
  Path mark_;
  Descriptor file_;
};

}  // namespace infermeter
