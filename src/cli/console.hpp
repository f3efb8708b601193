#pragma once

#include <string_view>

namespace infermeter {

/// Writes to standard output, with nothing in it that could steer a terminal. Throws RunError when
/// that fails.
void print(std::string_view document);

/// One line on standard error, such as `warning: ...`.
void print_message(std::string_view kind, std::string_view text);
/// Says why a command stands still at a PathLock.
void announce_wait();

/// A line on standard error that is rewritten in place, and shown on a terminal only.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { show(""); }

  static void show(std::string_view text);
};

}  // namespace infermeter
