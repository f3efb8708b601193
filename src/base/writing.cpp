#include "base/writing.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <ranges>
#include <thread>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr size_t buffer_bytes = size_t{64} << 10U;
constexpr std::string_view hidden_prefix = ".infermeter-";

[[noreturn]] void fail_to_write(const Path& path) {
  const std::string cause = errno_text();
  throw RunError(fmt::format("cannot write {}: {}", quote(path.string()), cause));
}

// A link in /proc stands for an open file, and its text is only a description of that file.
bool is_open_file(const Path& followed) {
  std::error_code error;
  return followed.native().starts_with("/proc/") && std::filesystem::is_symlink(followed, error);
}

// A copy of our own descriptor shares its offset, so that neither writes over the other.
Descriptor open_stream(const Path& followed) {
  const auto number = parse_int(followed.filename().string());
  if (!number || !same_file(followed.parent_path(), "/proc/self/fd")) {
    return Descriptor(open(followed.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  }
  const int own = static_cast<int>(*number);
  // One that closes on exec was not handed to us: it is a file that this program opened.
  if (fcntl(own, F_GETFD) == 0) return Descriptor(fcntl(own, F_DUPFD_CLOEXEC, 0));
  errno = EBADF;
  return Descriptor();
}

// Whoever needs a hidden file keeps it locked, so one that can be locked has been abandoned.
// Returns false if another process has it, or has removed it since it was opened.
bool claim(const Descriptor& file, const Path& path) {
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  struct stat opened{};
  struct stat named{};
  return fstat(file.get(), &opened) == 0 && lstat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

void remove_abandoned_drafts(const Path& folder) {
  for (const Path& path : list_folder(folder)) {
    if (!path.filename().native().starts_with(hidden_prefix) || path.extension() != ".tmp")
      continue;
    const Descriptor file(open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    // On a file system that has no locks, nothing is known to be abandoned.
    if (file && flock(file.get(), LOCK_EX | LOCK_NB) == 0 && claim(file, path))
      unlink(path.c_str());
  }
}

}  // namespace

Path follow_links(const Path& path) {
  namespace fs = std::filesystem;
  constexpr int most_links = 40;
  std::error_code error;
  Path at = fs::absolute(path, error);
  for (int links = 0; links < most_links; ++links) {
    const Path folder = fs::canonical(at.parent_path(), error);
    if (error) break;
    at = folder / at.filename();
    if (!fs::is_symlink(at, error) || is_open_file(at)) break;
    at = folder / fs::read_symlink(at, error);
  }
  return at;
}

bool is_stream(const Path& path) {
  std::error_code error;
  return std::filesystem::is_other(path, error) || is_open_file(follow_links(path));
}

void check_writable(const Path& path) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(fmt::format("cannot write {}: {}", quote(path.string()), cause));
  };
  std::error_code error;
  if (std::filesystem::is_directory(path, error) || !path.has_filename())
    refuse("it is a folder; name a file");
  const Path followed = follow_links(path);
  if (!is_open_file(followed) && access(path.c_str(), W_OK) != 0 && errno != ENOENT)
    refuse(errno_text());
  if (is_stream(path)) return;
  remove_abandoned_drafts(followed.parent_path());
  try {
    const AtomicFile trial(path);
  } catch (const RunError& failure) {
    throw InputError(failure.what());
  }
}

AtomicFile::AtomicFile(const Path& path) : target_(follow_links(path)) {
  if (is_stream(target_)) {
    file_ = open_stream(target_);
    if (!file_) fail_to_write(path);
    return;
  }
  static std::atomic<uint64_t> drafts = 0;
  while (!file_ || !claim(file_, draft_)) {
    draft_ = target_.parent_path() / fmt::format("{}{}-{}.tmp", hidden_prefix, getpid(), ++drafts);
    file_ = Descriptor(open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file_ && errno != EEXIST) fail_to_write(target_);
  }
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) fchmod(file_.get(), old.st_mode & 0777U);
}

AtomicFile::~AtomicFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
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
  bytes.for_each_piece([&](std::string_view piece) { write(piece); });
}

void AtomicFile::commit(Durability durability) {
  flush(durability);
  if (!draft_.empty() && rename(draft_.c_str(), target_.c_str()) != 0) fail_to_write(target_);
  draft_.clear();
}

void AtomicFile::flush(Durability durability) {
  write_through(std::exchange(buffer_, {}));
  if (draft_.empty() || durability == Durability::scratch) return;
  if (fdatasync(file_.get()) != 0 && errno != EINVAL) fail_to_write(target_);
}

void AtomicFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_to_write(target_);
    if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
  }
}

void write_file(const Path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void FileGroup::commit() {
  for (AtomicFile& file : files_) file.flush(Durability::synced);
  files_.remove_if([](const AtomicFile& file) { return file.draft_.empty(); });
  if (files_.size() == 1) return files_.front().commit(Durability::scratch);

  // The old files step aside before a new one comes in, so that the two sets never mix.
  const auto aside = [](const AtomicFile& file) {
    return Path(file.draft_).replace_extension(".old");
  };
  std::vector<std::pair<Path, Path>> moves;
  const auto move = [&](const Path& from, const Path& to, const Path& target) {
    if (rename(from.c_str(), to.c_str()) == 0) {
      moves.emplace_back(from, to);
      return;
    }
    const int cause = errno;
    std::error_code ignored;
    for (const auto& [back, now] : std::views::reverse(moves))
      std::filesystem::rename(now, back, ignored);
    errno = cause;
    fail_to_write(target);
  };
  for (const AtomicFile& file : std::views::reverse(files_)) {
    std::error_code absent;
    if (std::filesystem::is_regular_file(file.target_, absent))
      move(file.target_, aside(file), file.target_);
  }
  for (const AtomicFile& file : files_) move(file.draft_, file.target_, file.target_);
  for (AtomicFile& file : files_) {
    unlink(aside(file).c_str());
    file.draft_.clear();
  }
}

PathLock::PathLock(const Path& path, const std::function<void()>& on_wait) {
  if (is_stream(path)) return;
  const Path target = follow_links(path);
  const Path mark = target.parent_path() / fmt::format("{}lock-{}.tmp", hidden_prefix,
                                                       digest(Blob(target.filename().string())));
  for (bool is_first = true;; is_first = false) {
    file_ = Descriptor(open(mark.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (!file_) fail_to_write(path);
    if (claim(file_, mark)) break;
    if (is_first && on_wait) on_wait();
    throw_if_interrupted();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  mark_ = mark;
}

PathLock::~PathLock() {
  if (!mark_.empty()) unlink(mark_.c_str());
}

}  // namespace infermeter
