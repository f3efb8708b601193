#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/core/facts.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// The forms that a model takes on its way from the user to a profiler.
struct ProfiledModel {
  Model original;
  Model rewritten;                 ///< at the row's batch and precision
  Model tagged;                    ///< the same under tagged names
  std::optional<Model> optimised;  ///< what the runtime made of that, where it is ONNX
  Facts inputs;
};

/// Each kernel with its time over the processes, the original's nodes in it, and its work. The node
/// that does most comes first, and gives the kernel its operator. Without a model, as for an
/// artifact, the kernels keep the runtime's words and have no nodes.
std::vector<KernelRow> make_kernel_rows(std::span<const std::vector<Kernel>> processes,
                                        const ProfiledModel* model);

}  // namespace infermeter
