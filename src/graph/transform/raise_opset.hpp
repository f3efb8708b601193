#pragma once

#include "graph/core/facts.hpp"

namespace infermeter {

/// Brings a model of opset 7 or later up to `opset`, at most 22, in subgraphs too. Operators that
/// ONNX has dropped become standard ones. `facts` give ranks. The result is unchecked. Throws
/// UnsupportedError for a node that has no later form.
///
/// ONNX's own converter (1.22) cannot do this. It fails on the dropped operators, which models from
/// Core ML hold, and turns a linear Upsample into a Resize that gives other values.
Model raise_opset(Model model, int64_t opset, const Facts& facts);

}  // namespace infermeter
