#pragma once

#include "graph/core/model.hpp"

namespace infermeter {

/// A graph as python/infermeter/_eager_graph.py reads it, which spares the user the `onnx` package.
/// Weights are written out in full, so it suits small graphs only. Throws UnsupportedError for an
/// attribute that is not made of integers.
std::string graph_json(const Graph& graph);

}  // namespace infermeter
