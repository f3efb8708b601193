#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/clock.hpp"

namespace infermeter {

// Work that can take long says here what it is at. The program decides whether and how that is
// shown. No thread or timer is involved, so nothing is drawn but from within these calls.

/// All the work that is under way. The outermost piece that knows its share gives the figures.
struct Progress {
  std::string text;               ///< empty when the work has ended
  std::optional<double> done{};   ///< the share of the work, from 0 to 1, where that is known
  std::optional<Seconds> left{};  ///< likewise
  Seconds elapsed{0};
};
using ProgressSink = std::function<void(const Progress&)>;

inline double share_done(auto some, auto all) {
  return static_cast<double>(some) / static_cast<double>(all);
}

/// An empty sink shows nothing.
void set_progress_sink(ProgressSink sink);

/// Tells the sink again, as time has passed. It is for loops that wait while nothing is timed.
void refresh_progress();

/// Lives as long as one piece of such work. One that is made while another lives is a part of it.
/// Any thread may speak, as often as it likes.
class ProgressReport {
 public:
  ProgressReport();
  ProgressReport(const ProgressReport&) = delete;
  ProgressReport& operator=(const ProgressReport&) = delete;
  ~ProgressReport();

  /// The time left follows from the pace at which `done` grows.
  void say(const std::string& text, std::optional<double> done = {});
  /// For work on a budget, whose share follows from the time that it has left.
  void say_left(const std::string& text, Seconds left);

 private:
  struct Board;
  friend void set_progress_sink(ProgressSink sink);
  friend void refresh_progress();

  std::string text_;
  std::optional<double> done_;
  std::optional<Clock::time_point> start_;  // of its first words
  std::optional<Clock::time_point> end_;    // as far as can be told
  // The pace is measured from here.
  Clock::time_point paced_since_;
  double paced_from_ = 0;
};

}  // namespace infermeter
