#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/scratch.hpp"
#include "runtime/protocol.hpp"

namespace infermeter {

struct WorkerLimits {
  Seconds timeout{300};     ///< for any one request, not counting time that the user suspended
  double memory_bytes = 0;  ///< 0 for no limit
};

/// Counters that only grow.
struct QuotaUse {
  Seconds cpu_time{};   ///< of a worker, over all of its threads
  Seconds throttled{};  ///< for which its container was held back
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

/// The case boundary: whatever goes wrong in `step` fails that row and no other. Returns whether it
/// went well.
bool attempt(Record& record, const std::function<void()>& step);

/// A process that holds one runtime, on some Host. Its methods throw CaseFailure when it refuses,
/// crashes, hangs or passes its memory limit, and Interrupted when the user stops the run.
class Worker {
 public:
  virtual ~Worker() = default;

  Reply ask(const Request& request);
  /// The two halves of `ask`, between which the worker runs unwatched.
  virtual void send(const Request& request) = 0;
  virtual Reply receive(Action action) = 0;

  /// False once it has crashed or been killed.
  virtual bool alive() const = 0;
  virtual double resident_bytes() const = 0;
  /// The time spent on requests so far, suspensions aside.
  virtual Seconds busy_time() const = 0;
  /// On a host that has a quota.
  virtual QuotaUse quota_use() const { return {}; }

  /// Puts this model in place of any that it holds. The methods below act on it.
  Reply load(const SessionConfig& config);
  /// The two halves of `load`.
  void begin_load(const SessionConfig& config);
  Reply finish_load();
  const Effective& effective() const { return effective_; }
  /// Binds a pack of inputs and makes one call, whose time in milliseconds it returns.
  double first_run(const Path& inputs);
  /// Those of the last call.
  TensorMap outputs(Scratch& scratch);
  TensorMap run(const Path& inputs, Scratch& scratch);
  TensorMap run(const TensorMap& inputs, Scratch& scratch);
  /// A round during which the user suspended the program is thrown away and run again. A model with
  /// one thread starts on `cpu`, unless that is negative, and leaves in it where it ended.
  Reply time_round(const Round& round, int& cpu);
  /// Of a model that was loaded to profile. Call it once.
  std::vector<Kernel> kernels();

 private:
  Effective effective_;
  bool has_one_thread_ = false;
};

/// The time of each call of a round. None is 0, which a coarse clock can read and which has no
/// logarithm.
std::vector<double> calls_ms_of(const Reply& round);

}  // namespace infermeter
