#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/transform/batch_graph.hpp"

namespace infermeter {

enum class Batched { by_rule, by_assumption, no };

/// Adds the batched form of a node that reads the batch, or adds nothing and returns `no`.
Batched add_batched(const Node& node, BatchGraph& graph);

/// The start of a Loop that makes `count` passes. The body's first input is the pass's number.
struct LoopParts {
  Node loop;
  Graph body;
};
LoopParts start_loop(const std::string& count, int64_t opset, const Appender& out);

/// Adds a Loop that runs `nodes` once for each sample. `stacked` results get the batch as an extra
/// axis. `joined` results, whose size can differ between samples, are flattened and joined.
void add_per_sample(std::span<const Node> nodes, const std::vector<std::string>& stacked,
                    const std::vector<ValueInfo>& joined, BatchGraph& graph);

}  // namespace infermeter
