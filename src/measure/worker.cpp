#include "measure/worker.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstring>

#include "base/signals.hpp"
#include "base/text.hpp"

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

}  // namespace

Status status_of(const std::exception& error) {
  if (const auto* failure = dynamic_cast<const CaseFailure*>(&error)) return failure->status;
  const bool unsupported = dynamic_cast<const UnsupportedError*>(&error) != nullptr;
  return unsupported ? Status::unsupported : Status::failed;
}

Worker::Worker(WorkerLimits limits)
    : limits_(limits), process_({"/proc/self/exe", std::string(worker_argument)}) {}

Reply Worker::ask(const Request& request) {
  send(request);
  return receive(request.action);
}

void Worker::send(const Request& request) {
  process_.resume();
  // A failed send shows up as a closed channel.
  process_.channel().send(encode(request));
}

Reply Worker::receive(Action action) {
  const std::string message = await_reply(action);
  process_.stop();
  Reply reply = decode_reply(message);
  if (reply.status != Status::ok) {
    throw CaseFailure(reply.status, shorten(one_line(reply.reason), max_reason_width));
  }
  return reply;
}

std::string Worker::await_reply(Action action) {
  for (Seconds waited{0};;) {
    throw_if_interrupted();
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

void Worker::report_death(Action action) {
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
  if (!lines.back().empty()) reason += "; its last words: " + shorten(one_line(lines.back()), 300);
  throw CaseFailure(Status::crashed, reason);
}

}  // namespace infermeter
