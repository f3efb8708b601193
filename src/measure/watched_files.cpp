#include "measure/watched_files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <exception>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr uintmax_t most_digested_bytes = uintmax_t{1} << 30U;
constexpr int most_readings = 3;

std::string contents_of(const Path& path) {
  std::error_code absent;
  return std::filesystem::file_size(path, absent) > most_digested_bytes ? ""
                                                                        : digest_unmapped(path);
}

}  // namespace

// The time of the last change of status cannot be set back, as `cp -p` does with the other.
WatchedFiles::Stamp WatchedFiles::stamp_of(const Path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return {};
  return {status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

void WatchedFiles::add(const std::string& owner, const Path& file) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(file, absent)) return;
  const Path path = std::filesystem::absolute(file);
  if (!files_[owner].contains(path)) files_[owner][path] = {stamp_of(path), contents_of(path)};
}

Clock::time_point WatchedFiles::last_write(const Case& point) {
  Clock::time_point last;
  for (const std::string& owner : {point.model, point.backend, std::string()}) {
    for (auto& [path, entry] : files_[owner]) {
      if (const Stamp now = stamp_of(path); !entry.has_changed && now != entry.stamp) {
        entry.has_changed = entry.digest.empty() || contents_of(path) != entry.digest;
        entry.stamp = now;
        entry.written = Clock::now();
      }
      if (entry.has_changed) {
        throw RunError(fmt::format(
            "{} changed during the run; run the command again, on a copy that nothing writes to",
            quote(path.filename().string())));
      }
      last = std::max(last, entry.written);
    }
  }
  return last;
}

void WatchedFiles::read_steadily(const Case& point, const std::function<void()>& step,
                                 Clock::time_point start) {
  for (int reading = 0; reading < most_readings; ++reading) {
    std::exception_ptr failure;
    try {
      step();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    if (last_write(point) < start) {
      if (failure) std::rethrow_exception(failure);
      return;
    }
    start = Clock::now();
  }
  throw RunError(
      fmt::format("the files of {} keep being written; run the command on a copy that nothing "
                  "writes to",
                  quote(point.model)));
}

}  // namespace infermeter
