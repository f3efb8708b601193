#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

/// The whole life of a worker process: answers the requests on its standard input, on its standard
/// output, until the input ends. Whatever else is printed goes to standard error.
[[noreturn]] void serve(const Backends& backends);

}  // namespace infermeter
