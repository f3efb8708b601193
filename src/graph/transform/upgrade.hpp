#pragma once

#include "graph/core/model.hpp"

namespace infermeter {

/// ONNX Runtime has no kernels for opsets before this one.
inline constexpr int64_t oldest_runnable_opset = 7;

bool needs_upgrade(const Model& model);

/// The same model in opset 7. ONNX's own converter (1.22) lacks steps from the first opsets.
Model upgrade_opset(Model model);

}  // namespace infermeter
