// Times one call, and prints its start and end on the monotonic clock and its largest process:
//   timed-call program PATH ARGUMENTS...   starts a program, whose standard output it drops
//   timed-call library WORDS...            calls the C++ library
// A child's peak memory starts at its parent's, so that parent must be as small as this program.

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <infermeter/infermeter.hpp>
#include <iostream>

namespace {

auto now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int run_program(char** words) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  int status = 0;
  if (posix_spawnp(&child, words[0], &actions, nullptr, words, environ) != 0) return 127;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("usage: timed-call program|library WORDS...");
  const bool is_library = std::string(argv[1]) == "library";
  const auto start = now_ns();
  const int status =
      is_library ? infermeter::run({argv + 2, argv + argc}).status() : run_program(argv + 2);
  const auto end = now_ns();
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  std::cout << start << ' ' << end << ' ' << children.ru_maxrss << '\n';
  return status;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
