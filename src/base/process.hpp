#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include <map>
#include "base/channel.hpp"
#include "base/clock.hpp"
#include "base/files.hpp"

namespace infermeter {

/// A child in a process group of its own, whose standard input and output are the channel. The
/// kernel kills it when the thread that started it ends, whether the child is stopped or not, and
/// so does the destructor.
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
  /// Over all of its threads, so far.
  Seconds cpu_time() const;
  /// The end of what the child wrote to its standard error.
  std::string last_output() const;

 private:
  pid_t pid_ = -1;
  std::optional<int> status_;
  Channel channel_;
  Descriptor output_;
};

struct Completion {
  int status = 0;      ///< as `waitpid` gives it
  std::string output;  ///< the end of its standard output and error
};

/// Runs `command[0]` in `folder`, with these variables changed. Unlike a ChildProcess it stays in
/// this process's group, so that whoever ends that group also ends what the command has started.
/// Throws RunError.
Completion run_to_end(const std::vector<std::string>& command, const Path& folder,
                      const std::map<std::string, std::string>& variables = {});

/// Empty when it is not set.
std::string environment_variable(const char* name);

/// The processor time of this process and of its children that have ended.
Seconds own_cpu_time();

}  // namespace infermeter
