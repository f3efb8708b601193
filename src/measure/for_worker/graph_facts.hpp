#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

// A worker cannot read ONNX, so its parent does that for it.

/// `config` with its `graph` filled in, where a back end may ask for that.
SessionConfig with_graph_facts(SessionConfig config);

/// Corrects the precision of the kernels that have a `graph_file`.
std::vector<Kernel> with_settled_precisions(std::vector<Kernel> kernels);

}  // namespace infermeter
