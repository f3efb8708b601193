#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/blob.hpp"
#include "base/descriptor.hpp"

namespace infermeter {

using Path = std::filesystem::path;

/// Maps a regular file for reading. Throws InputError, naming the file, for anything else.
Blob map_file(const Path& path);
/// The text of a file in /proc or /sys; empty when it cannot be read.
std::string read_system_file(const Path& path);
/// The entries of a folder in name order; none when it cannot be read.
std::vector<Path> list_folder(const Path& folder);
/// Whether two paths lead to one file, which need not exist yet.
bool same_file(const Path& a, const Path& b);
/// A digest of the bytes, as 16 hexadecimal digits. It keeps a mapped blob out of memory.
std::string digest(const Blob& bytes);

/// Throws InputError unless an AtomicFile could be written there. Leaves the file as it is.
void check_writable(const Path& path);
/// Whether the path is a device or a pipe, which can be written to but not replaced.
bool is_stream(const Path& path);

enum class Durability { scratch, synced };

/// A file that replaces its path all at once on `commit`, or not at all. Throws RunError.
class AtomicFile {
 public:
  explicit AtomicFile(const Path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  /// Writes a blob in pieces, so that a mapped one is never in memory whole.
  void write(const Blob& bytes);
  size_t size() const { return size_; }
  void commit(Durability durability = Durability::synced);

 private:
  void write_through(std::string_view bytes);
  [[noreturn]] void fail() const;

  Path target_;
  Path temporary_;  // empty for a stream, and once committed
  Descriptor file_;
  std::string buffer_;
  size_t size_ = 0;
};

void write_file(const Path& path, std::string_view bytes);

}  // namespace infermeter
