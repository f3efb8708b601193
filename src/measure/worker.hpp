#pragma once

#include <string>

#include "base/error.hpp"
#include "base/process.hpp"
#include "runtime/protocol.hpp"

namespace infermeter {

struct WorkerLimits {
  Seconds timeout{300};     ///< for any one request, not counting time that the user suspended
  double memory_bytes = 0;  ///< 0 for no limit
};

/// Why a case gave no figures.
struct CaseFailure : RunError {
  CaseFailure(Status how, const std::string& why, bool memory = false)
      : RunError(why), status(how), out_of_memory(memory) {}

  /// Whether a limit ended it, so that trying something else would only wait for the same.
  bool is_at_limit() const { return out_of_memory || status == Status::timeout; }

  Status status;
  bool out_of_memory;
};

/// The status for a row that ended in this exception.
Status status_of(const std::exception& error);

/// This executable, started again to hold one runtime. It is stopped whenever it is not answering a
/// request, because idle thread pools spin.
class Worker {
 public:
  explicit Worker(WorkerLimits limits);

  /// Throws CaseFailure when the worker refuses, crashes, hangs or passes its memory limit, and
  /// Interrupted when the user stops the run.
  Reply ask(const Request& request);
  /// The two halves of `ask`, between which the worker runs unwatched.
  void send(const Request& request);
  Reply receive(Action action);

  /// False once it has crashed or been killed.
  bool alive() const { return !process_.has_exited(); }
  double resident_bytes() const { return process_.resident_bytes(); }
  /// The time spent on requests so far, suspensions aside.
  Seconds busy_time() const { return busy_time_; }

 private:
  std::string await_reply(Action action);
  [[noreturn]] void report_death(Action action);

  WorkerLimits limits_;
  ChildProcess process_;
  Seconds busy_time_{0};
};

}  // namespace infermeter
