#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/transform/batch_graph.hpp"

namespace infermeter {

/// Adds a Loop that runs `nodes` once for each sample. `stacked` results get the batch as an extra
/// axis. `joined` results, whose size can differ between samples, are flattened and joined.
void add_per_sample(std::span<const Node> nodes, const std::vector<std::string>& stacked,
                    const std::vector<ValueInfo>& joined, BatchGraph& graph);

}  // namespace infermeter
