#include "base/signals.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <string_view>

#include "base/error.hpp"

namespace infermeter {
namespace {

// A signal handler can reach nothing but statics.
std::atomic<int> interrupting_signal = 0;
std::atomic<int> suspensions = 0;

thread_local Clock::time_point due = Clock::time_point::max();

void handle(int number, void (*handler)(int), unsigned flags) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags | SA_RESTART);
  sigaction(number, &action, nullptr);
}

// Reading a mapped file past its new end is a fault from which nothing can go on.
void end_for_cut_file(int /*number*/) {
  constexpr std::string_view message =
      "error: a model or a data file changed during the run; run the command again, on a copy that "
      "nothing writes to\n";
  constexpr int case_failed = 3;
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  _exit(case_failed);
}

}  // namespace

void watch_signals() {
  const auto note = [](int number) { interrupting_signal = number; };
  handle(SIGINT, note, SA_RESETHAND);
  handle(SIGTERM, note, SA_RESETHAND);
  // Under nohup a hang-up stays ignored.
  struct sigaction hang_up{};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) handle(SIGHUP, note, SA_RESETHAND);
  // A write to a closed pipe fails in place of ending the process with its scratch left behind.
  handle(SIGPIPE, [](int) {}, 0);
  handle(SIGCONT, [](int) { ++suspensions; }, 0);
  handle(SIGBUS, end_for_cut_file, 0);
  // An inherited SIG_IGN would discard the workers' exit statuses.
  handle(SIGCHLD, SIG_DFL, 0);
}

void throw_if_interrupted() {
  if (const int number = interrupting_signal; number != 0) throw Interrupted{number};
  Deadline::check();
}

int suspension_count() { return suspensions; }

Deadline::Deadline(std::optional<Seconds> allowed) : outer_(due) {
  if (!allowed) return;
  due = std::min(due, Clock::now() + std::chrono::duration_cast<Clock::duration>(*allowed));
}

Deadline::~Deadline() { due = outer_; }

void Deadline::check() {
  if (due != Clock::time_point::max() && Clock::now() >= due) throw OutOfTime{};
}

}  // namespace infermeter
