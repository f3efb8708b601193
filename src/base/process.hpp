#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/channel.hpp"
#include "base/clock.hpp"

namespace infermeter {

/// The descriptor on which a child finds its end of the channel.
inline constexpr int child_channel_descriptor = 3;

/// A child in a process group of its own. The kernel kills it when the thread that started it
/// ends, whether the child is stopped or not, and so does the destructor.
class ChildProcess {
 public:
  /// Starts `command[0]`. Throws RunError.
  explicit ChildProcess(const std::vector<std::string>& command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { end(); }

  Channel& channel() { return channel_; }
  /// Returns once every thread of the child has stopped.
  void stop();
  void resume();
  /// Whether the child has ended by itself.
  bool has_exited() const;
  /// Kills the group, if need be, and returns the child's wait status.
  int end();

  double resident_bytes() const;
  /// The end of what the child wrote to its standard output and error.
  std::string last_output() const;

 private:
  pid_t pid_ = -1;
  std::optional<int> status_;
  Channel channel_;
  Descriptor output_;
};

/// The processor time of this process and of its children that have ended.
Seconds own_cpu_time();

}  // namespace infermeter
