#include "backends/backends.hpp"
#include "cli/program.hpp"

int main(int argc, char** argv) {
  return infermeter::run_program(argc, argv, infermeter::builtin_backends());
}
