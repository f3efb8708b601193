#pragma once

#include <functional>
#include <string>
#include <vector>

namespace infermeter {

using NodeList = std::vector<std::string>;

/// Ways to try a model in which only some nodes are converted.
struct BudgetTrials {
  std::function<double(const NodeList&)> error;
  std::function<bool(const NodeList&)> holds;  ///< whether it is within the budget
};

/// Of `nodes`, in the graph's order, those that must stay as they are for the budget to hold, the
/// worst first. It halves whichever run of nodes loses the most by itself, so a few bad nodes among
/// many take few trials. After `most_trials` it gives up whole runs.
NodeList find_lossy_nodes(const NodeList& nodes, const BudgetTrials& trials, int most_trials);

}  // namespace infermeter
