#include <gtest/gtest.h>

#include "runtime/protocol.hpp"
#include "support/scripted_backend.hpp"
#include "worker/serve.hpp"

int main(int argc, char** argv) {
  // Workers are this executable, started again.
  if (argc == 2 && argv[1] == infermeter::worker_argument) {
    infermeter::serve(infermeter::test_backends());
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
