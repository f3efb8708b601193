#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/blob.hpp"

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

struct DigestOptions {
  std::function<bool(const Path&)> takes{};  ///< which entries of a folder count; all, without it
  std::stop_token stop{};                    ///< after a stop, the digest means nothing
};
/// Another digest, of a file that may be cut short meanwhile, or of all the files in a folder with
/// their names. What cannot be read counts as empty.
std::string digest_unmapped(const Path& path, const DigestOptions& options = {});

}  // namespace infermeter
