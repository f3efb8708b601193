#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <cstring>

#include "base/host.hpp"
#include "base/process.hpp"
#include "base/progress.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "measure/host.hpp"
#include "runtime/machine.hpp"

namespace infermeter {
namespace {

// Longer than most rounds, so that the parent sleeps through them.
constexpr std::chrono::milliseconds watch_interval{100};
constexpr size_t max_reason_width = 600;

std::string_view activity(Action action) {
  if (action == Action::probe || action == Action::check_device) return "loading the runtime";
  if (action == Action::compile) return "compiling the model";
  return action == Action::load ? "loading the model" : "running the model";
}

bool is_timed(Action action) {
  return action == Action::round || action == Action::device_time || action == Action::energy ||
         action == Action::peaks;
}

// It is stopped whenever it is not answering a request, because idle thread pools spin.
class LocalWorker final : public Worker {
 public:
  LocalWorker(const Descriptor& program, const WorkerLimits& limits)
      : limits_(limits),
        process_({fmt::format("/proc/self/fd/{}", program.get()), std::string(worker_argument)}) {}

  void send(const Request& request) override {
    process_.resume();
    // A failed send shows up as a closed channel.
    process_.channel().send(encode(request));
  }

  Reply receive(Action action) override {
    const std::string message = await_reply(action);
    process_.stop();
    Reply reply = decode_reply(message);
    if (reply.status != Status::ok) {
      throw CaseFailure(reply.status, shorten(one_line(reply.reason), max_reason_width));
    }
    return reply;
  }

  bool alive() const override { return !process_.has_exited(); }
  double resident_bytes() const override { return process_.resident_bytes(); }
  Seconds busy_time() const override { return busy_time_; }
  QuotaUse quota_use() const override { return {process_.cpu_time(), throttled_time()}; }

 private:
  std::string await_reply(Action action) {
    for (Seconds waited{0};;) {
      throw_if_interrupted();
      // A terminal that redraws would disturb what is being timed.
      if (!is_timed(action)) refresh_progress();
      const int suspensions = suspension_count();
      const auto start = Clock::now();
      auto message = process_.channel().receive(watch_interval);
      const Seconds step = suspension_count() == suspensions ? Clock::now() - start : Seconds(0);
      waited += step;
      busy_time_ += step;

      if (limits_.memory_bytes > 0 && resident_bytes() > limits_.memory_bytes) {
        process_.end();
        throw CaseFailure(Status::failed,
                          fmt::format("out of memory: it passed the limit of {} while {}; try a "
                                      "smaller batch, or raise --max-memory",
                                      format_bytes(limits_.memory_bytes), activity(action)),
                          true);
      }
      if (message) return std::move(*message);
      if (process_.channel().closed() || process_.has_exited()) report_death(action);
      if (waited > limits_.timeout) {
        process_.end();
        throw CaseFailure(
            Status::timeout,
            fmt::format("no answer for {} s while {}; if it is only slow, raise --timeout",
                        limits_.timeout.count(), activity(action)));
      }
    }
  }

  [[noreturn]] void report_death(Action action) {
    const int status = process_.end();
    const bool killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    std::string reason = fmt::format(
        "the worker {} while {}",
        WIFSIGNALED(status)
            ? fmt::format("died of signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
            : fmt::format("exited with status {}", WEXITSTATUS(status)),
        activity(action));
    if (killed) reason += "; the system may be out of memory, so try a smaller batch";
    const auto lines = split(trim(process_.last_output()), "\n");
    if (!lines.back().empty())
      reason += "; its last words: " + shorten(one_line(lines.back()), 300);
    throw CaseFailure(Status::crashed, reason);
  }

  WorkerLimits limits_;
  ChildProcess process_;
  Seconds busy_time_{0};
};

// `infermeter-worker` has few libraries, and starts in a sixth of the time that `infermeter` does.
// A program without such a neighbour, as one with a back end of its own, is its own worker. It is
// held open, so that an upgrade cannot change it during a run.
Descriptor open_worker_program() {
  const Path self = "/proc/self/exe";
  std::error_code unknown;
  const Path beside = std::filesystem::read_symlink(self, unknown).concat("-worker");
  const Path& program = access(beside.c_str(), X_OK) == 0 ? beside : self;
  const Descriptor file(open(program.c_str(), O_PATH | O_CLOEXEC));
  // A child's standard streams take the lower numbers.
  return Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

class LocalHost final : public Host {
 public:
  const Environment& machine() const override { return machine_; }
  int64_t cores() const override { return cores_; }
  double available_bytes() const override { return available_memory_bytes(); }
  std::unique_ptr<Worker> start(const WorkerLimits& limits) override {
    return std::make_unique<LocalWorker>(program_, limits);
  }

 private:
  Descriptor program_ = open_worker_program();
  Environment machine_ = describe_machine();
  int64_t cores_ = default_threads(allowed_cpus());
};

}  // namespace

std::unique_ptr<Host> make_local_host() { return std::make_unique<LocalHost>(); }

}  // namespace infermeter
