// infermeter-worker: a worker and nothing else. It is all that a machine with only the runtimes
// needs.

#include <unistd.h>

#include <cstdio>

#include "backends/backends.hpp"
#include "runtime/protocol.hpp"
#include "worker/serve.hpp"

int main(int argc, char** argv) {
  const bool is_asked = argc == 1 || (argc == 2 && argv[1] == infermeter::worker_argument);
  if (is_asked && isatty(STDIN_FILENO) == 0) infermeter::serve(infermeter::builtin_backends());
  std::fputs(
      "error: infermeter-worker takes no arguments, and speaks only to infermeter, on its standard "
      "input and output\n",
      stderr);
  return 2;
}
