#include "base/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <ctime>

#include <cstdlib>
#include "base/error.hpp"
#include "base/host.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

using Words = std::vector<std::string>;

std::vector<char*> pointers_to(const Words& words) {
  std::vector<char*> pointers(words.size() + 1, nullptr);
  std::ranges::transform(words, pointers.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  return pointers;
}

// `streams` become the child's standard input, output and error. `set_up` runs between fork and
// exec, so it may call only what is safe there. It returns whether it succeeded.
template <class SetUp>
pid_t start_child(const Words& command, char* const* environment, std::array<int, 3> streams,
                  const SetUp& set_up) {
  const std::vector<char*> arguments = pointers_to(command);
  const pid_t parent = getpid();
  const pid_t child = std::ranges::min(streams) < 0 ? -1 : fork();
  if (child < 0) throw RunError("cannot start a process: " + errno_text());
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Move all out of the way first: any may hold one of the numbers about to be filled.
  for (int& stream : streams) stream = fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  for (int number = 0; const int stream : streams) dup2(stream, number++);
  if (getppid() == parent && set_up()) execve(arguments[0], arguments.data(), environment);
  _exit(127);
}

int wait_status(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

std::string end_of_file(const Descriptor& file) {
  constexpr off_t most = 8000;
  const off_t size = lseek(file.get(), 0, SEEK_END);
  std::string text(most, '\0');
  const ssize_t got = pread(file.get(), text.data(), most, std::max<off_t>(size - most, 0));
  text.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
  return text;
}

}  // namespace

ChildProcess::ChildProcess(const Words& command) : output_(memfd_create("output", MFD_CLOEXEC)) {
  std::array ends = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  channel_ = Channel(Descriptor(ends[0]));
  const Descriptor child_end(ends[1]);
  pid_ = start_child(command, environ, {ends[1], ends[1], output_.get()}, [] {
    const rlimit no_core_file{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
    setpgid(0, 0);
    return true;
  });
  // Set from both sides, so that the group exists whichever runs first.
  setpgid(pid_, pid_);
}

void ChildProcess::stop() {
  if (status_) return;
  kill(-pid_, SIGSTOP);
  siginfo_t info{};
  while (waitid(P_PID, pid_, &info, WSTOPPED | WEXITED | WNOWAIT) != 0 && errno == EINTR) {
  }
}

void ChildProcess::resume() {
  if (!status_) kill(-pid_, SIGCONT);
}

bool ChildProcess::has_exited() const {
  siginfo_t info{};
  return status_ ||
         (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0);
}

int ChildProcess::end() {
  if (status_) return *status_;
  kill(-pid_, SIGKILL);
  return status_.emplace(wait_status(pid_));
}

double ChildProcess::resident_bytes() const {
  return memory_field_bytes(read_system_file(fmt::format("/proc/{}/status", pid_)), "VmRSS");
}

Seconds ChildProcess::cpu_time() const {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid_, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

std::string ChildProcess::last_output() const { return end_of_file(output_); }

Completion run_to_end(const Words& command, const Path& folder,
                      const std::map<std::string, std::string>& variables) {
  Words entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains(split(*entry, "=").front())) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  const Descriptor input(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const Descriptor output(memfd_create("output", MFD_CLOEXEC));
  const int status = wait_status(start_child(command, pointers_to(entries).data(),
                                             {input.get(), output.get(), output.get()},
                                             [&] { return chdir(folder.c_str()) == 0; }));
  return {status, end_of_file(output)};
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Seconds own_cpu_time() {
  Seconds total{};
  for (const auto who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    getrusage(who, &usage);
    for (const timeval& time : {usage.ru_utime, usage.ru_stime}) {
      total += std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
    }
  }
  return total;
}

}  // namespace infermeter
