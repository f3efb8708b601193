#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

/// Every back end of this build. Making them loads no runtime.
Backends builtin_backends();

}  // namespace infermeter
