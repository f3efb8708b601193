#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <tuple>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "result/case.hpp"

namespace infermeter {

/// The files that cases stand on. Each worker opens them anew, so one that is saved again during a
/// run would put two models in one row.
class WatchedFiles {
 public:
  /// `owner` is the model or the back end, as a Case names it, whose cases read the file; empty for
  /// all cases. What is no regular file, or is watched already, is left as it is.
  void add(const std::string& owner, const Path& file);

  /// Throws RunError if a file of the case has held other contents since it was added.
  void check(const Case& point) { last_write(point); }
  /// Runs `step`, which has been reading the case's files since `start`, and checks them. A file
  /// that was written meanwhile and is the same again may have differed when it was read, so then
  /// `step` runs once more.
  void read_steadily(const Case& point, const std::function<void()>& step,
                     Clock::time_point start = Clock::now());

 private:
  using Stamp = std::tuple<uint64_t, int64_t, int64_t, int64_t>;
  struct Entry {
    Stamp stamp;
    std::string digest;  // empty for a file that is too large to read twice
    Clock::time_point written{};
    bool has_changed = false;
  };

  static Stamp stamp_of(const Path& file);
  Clock::time_point last_write(const Case& point);

  std::map<std::string, std::map<Path, Entry>> files_;  // by owner
};

}  // namespace infermeter
