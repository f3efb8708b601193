#include "cli/program.hpp"
#include "support/scripted_backend.hpp"

int main(int argc, char** argv) {
  return infermeter::run_program(argc, argv, infermeter::test_backends());
}
