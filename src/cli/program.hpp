#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

/// All of `main`, as a parent or as a worker. The tests' executable adds a back end of its own.
int run_program(int argc, const char* const* argv, const Backends& backends);

}  // namespace infermeter
