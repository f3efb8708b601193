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

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/host.hpp"

namespace infermeter {
namespace {

// Runs between fork and exec, so it calls only what is safe there.
[[noreturn]] void become_child(pid_t parent, int socket, int output, char* const* arguments) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  // Move both out of the way first: either may hold one of the numbers about to be filled.
  socket = fcntl(socket, F_DUPFD_CLOEXEC, child_channel_descriptor + 1);
  output = fcntl(output, F_DUPFD_CLOEXEC, child_channel_descriptor + 1);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(socket, child_channel_descriptor);
  execv(arguments[0], arguments);
  _exit(127);
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& command)
    : output_(memfd_create("worker-output", MFD_CLOEXEC)) {
  std::array<int, 2> ends{};
  if (!output_ || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw RunError("cannot start a worker: " + errno_text());
  }
  channel_ = Channel(Descriptor(ends[0]));
  const Descriptor child_end(ends[1]);

  std::vector<char*> arguments(command.size() + 1, nullptr);
  std::ranges::transform(command, arguments.begin(),
                         [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw RunError("cannot start a worker: " + errno_text());
  if (pid_ == 0) become_child(parent, child_end.get(), output_.get(), arguments.data());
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
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  status_ = status;
  return status;
}

double ChildProcess::resident_bytes() const {
  return memory_field_bytes(read_system_file(fmt::format("/proc/{}/status", pid_)), "VmRSS");
}

std::string ChildProcess::last_output() const {
  constexpr off_t most = 2000;
  const off_t size = lseek(output_.get(), 0, SEEK_END);
  std::string text(most, '\0');
  const ssize_t got = pread(output_.get(), text.data(), most, std::max<off_t>(size - most, 0));
  text.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
  return text;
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
