#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

/// Eager PyTorch, as the baseline for a module that the Python package has exported. The package
/// describes the module in the file that `INFERMETER_TORCH` names; without that, this is null.
std::unique_ptr<Backend> make_torch_backend();

}  // namespace infermeter
