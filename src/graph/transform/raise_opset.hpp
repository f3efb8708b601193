#pragma once

#include "graph/core/facts.hpp"

namespace infermeter {

/// Brings a model of opset 7 or later up to `opset`, at most 22, in subgraphs too. Operators that
/// ONNX has dropped become standard ones. `facts` give ranks. The result is unchecked. Throws
/// UnsupportedError for a node that has no later form.
Model raise_opset(Model model, int64_t opset, const Facts& facts);

}  // namespace infermeter
