#pragma once

#include "graph/core/facts.hpp"

namespace infermeter {

/// ONNX Runtime has no kernels for opsets before this one.
inline constexpr int64_t oldest_runnable_opset = 7;

bool needs_upgrade(const Model& model);

/// The same model in opset 7. ONNX's own converter (1.22) lacks steps from the first opsets.
Model upgrade_opset(Model model);

/// Brings a model of opset 7 or later up to `opset`, at most 22, in subgraphs too. Operators that
/// ONNX has dropped become standard ones. `facts` give ranks. The result is unchecked. Throws
/// UnsupportedError for a node that has no later form.
///
/// ONNX's own converter (1.22) cannot do this. It fails on the dropped operators, which models from
/// Core ML hold, and turns a linear Upsample into a Resize that gives other values.
Model raise_opset(Model model, int64_t opset, const Facts& facts);

}  // namespace infermeter
