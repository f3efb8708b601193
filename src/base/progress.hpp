#pragma once

#include <functional>
#include <string>

namespace infermeter {

// Work that is usually over at once, but can take long, says here what it is at. The program
// decides whether and how that is shown.

/// Empty text says that the work has ended.
using ProgressSink = std::function<void(const std::string&)>;

void set_progress_sink(ProgressSink sink);

/// Lives as long as one piece of such work.
class ProgressReport {
 public:
  ProgressReport() = default;
  ProgressReport(const ProgressReport&) = delete;
  ProgressReport& operator=(const ProgressReport&) = delete;
  ~ProgressReport();

  void say(const std::string& text);

 private:
  bool has_spoken_ = false;
};

}  // namespace infermeter
