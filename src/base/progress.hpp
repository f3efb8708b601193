#pragma once

#include <functional>
#include <optional>
#include <string>

namespace infermeter {

// Work that can take long says here what it is at. The program decides whether and how that is
// shown.

struct Progress {
  std::string text;              ///< empty when the work has ended
  std::optional<double> done{};  ///< the share of the work, from 0 to 1, where that is known
};
using ProgressSink = std::function<void(const Progress&)>;

void set_progress_sink(ProgressSink sink);

/// Lives as long as one piece of such work.
class ProgressReport {
 public:
  ProgressReport() = default;
  ProgressReport(const ProgressReport&) = delete;
  ProgressReport& operator=(const ProgressReport&) = delete;
  ~ProgressReport();

  void say(const std::string& text, std::optional<double> done = {});

 private:
  bool has_spoken_ = false;
};

}  // namespace infermeter
