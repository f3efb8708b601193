#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace fs = std::filesystem;
namespace {

constexpr size_t piece_bytes = size_t{8} << 20U;
constexpr size_t buffer_bytes = size_t{64} << 10U;

template <class Action>
void for_each_piece(const Blob& bytes, const Action& action) {
  for (size_t at = 0; at < bytes.size(); at += piece_bytes) {
    const Blob piece = bytes.slice(at, piece_bytes);
    action(piece.view());
    piece.release_pages();
  }
}

Path resolved(const Path& path) {
  std::error_code error;
  const Path real = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : real;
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
  return fs::equivalent(a, b, error) || resolved(a) == resolved(b);
}

std::string digest(const Blob& bytes) {
  XXH64_hash_t hash = 0;
  for_each_piece(bytes, [&](std::string_view piece) {
    hash = XXH3_64bits_withSeed(piece.data(), piece.size(), hash);
  });
  return fmt::format("{:016x}", hash);
}

bool is_stream(const Path& path) {
  std::error_code error;
  return fs::is_other(path, error);
}

void check_writable(const Path& path) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(fmt::format("cannot write {}: {}", quote(path.string()), cause));
  };
  std::error_code error;
  if (fs::is_directory(path, error) || !path.has_filename()) refuse("it is a folder; name a file");
  if (fs::exists(path, error) && access(path.c_str(), W_OK) != 0) refuse(errno_text());
  if (is_stream(path)) return;
  try {
    const AtomicFile trial(path);
  } catch (const RunError& failure) {
    throw InputError(failure.what());
  }
}

AtomicFile::AtomicFile(const Path& path) : target_(is_stream(path) ? path : resolved(path)) {
  if (is_stream(path)) {
    file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file_) fail();
    return;
  }
  for (int attempt = 0; !file_; ++attempt) {
    temporary_ = target_.parent_path() / fmt::format(".infermeter-{}-{}.tmp", getpid(), attempt);
    file_ = Descriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file_ && errno != EEXIST) fail();
  }
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) fchmod(file_.get(), old.st_mode & 0777U);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  size_ += bytes.size();
  if (buffer_.size() + bytes.size() <= buffer_bytes) {
    buffer_ += bytes;
    return;
  }
  write_through(std::exchange(buffer_, {}));
  write_through(bytes);
}

void AtomicFile::write(const Blob& bytes) {
  for_each_piece(bytes, [&](std::string_view piece) { write(piece); });
}

void AtomicFile::commit(Durability durability) {
  write_through(std::exchange(buffer_, {}));
  if (temporary_.empty()) return;
  if (durability == Durability::synced && fdatasync(file_.get()) != 0 && errno != EINVAL) fail();
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void AtomicFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

void AtomicFile::fail() const {
  const std::string cause = errno_text();
  throw RunError(fmt::format("cannot write {}: {}", quote(target_.string()), cause));
}

void write_file(const Path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace infermeter
