#pragma once

// An input that has a default value is stored as a weight. A changed model must still take it.

#include <map>
#include <string>

#include "graph/core/model.hpp"

namespace infermeter {

/// Some exporters list every weight among the inputs, though nobody means to feed them.
bool lists_all_weights(const Graph& graph);

/// Their declarations. The weights of such a file's layers do not count.
std::map<std::string, ValueInfo> optional_inputs(const Graph& graph);

/// Makes one of them a plain input, after the others.
void make_required(Graph& graph, const ValueInfo& input);

/// Makes them all plain inputs, so that nothing takes them for constants, and the other weights
/// plain constants.
Model without_defaults(Model model);

/// Makes them optional in `changed` again, or adds those that it has lost.
void keep_optional_inputs(const Graph& original, Graph& changed);

/// Lets a plain input hold one sample for all, as its default does, or one for each. `leader` is an
/// input that always has the whole batch.
void spread_over_batch(Graph& graph, const std::string& input, size_t axis,
                       const std::string& leader, size_t leaders_axis);

}  // namespace infermeter
