#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

/// Eager PyTorch, as the baseline for a module that the Python package has exported. The package
/// describes its Python and the module as JSON in `INFERMETER_TORCH`; without that, this is null.
/// With no module, it runs the conformance graphs operator by operator.
std::unique_ptr<Backend> make_torch_backend();

}  // namespace infermeter
