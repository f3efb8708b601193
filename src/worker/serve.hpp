#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

/// The whole life of a worker process: answers its parent's requests until the parent is gone.
[[noreturn]] void serve(const Backends& backends);

}  // namespace infermeter
