#pragma once

// What it takes for runs of a model to check each of its nodes.

#include <optional>
#include <string>
#include <vector>

#include "graph/precision/observed_model.hpp"

namespace infermeter {

/// The nodes that any of these outputs depends on, in subgraphs too. An output may be an item of a
/// sequence.
NodeSet nodes_behind(Graph graph, const std::set<std::string>& outputs);

/// A branch or the body of a loop, which a run may never enter.
struct Branch {
  std::string name;  ///< of its first node
  NodeSet nodes;     ///< those of the graphs inside it too
};
/// Those in which any of `nodes` does arithmetic, the outer ones first.
std::vector<Branch> branches_with(const Graph& graph, const NodeSet& nodes);

/// A model that fails as soon as it enters the branch.
Model with_trap(Model model, const Branch& branch);

/// A model whose noise is a constant, so that two runs can be compared. Nothing if it draws in a
/// way that has no such form.
std::optional<Model> without_noise(Model model);

}  // namespace infermeter
