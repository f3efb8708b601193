// infermeter-worker: a worker and nothing else, for a machine that has only the runtimes.

#include <unistd.h>

#include <cstdio>

#include "backends/backends.hpp"
#include "worker/serve.hpp"

int main(int argc, char** /*argv*/) {
  if (argc == 1 && isatty(STDIN_FILENO) == 0) infermeter::serve(infermeter::builtin_backends());
  std::fputs(
      "error: infermeter-worker takes no arguments, and speaks only to infermeter, on its standard "
      "input and output\n",
      stderr);
  return 2;
}
