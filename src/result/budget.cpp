#include "result/budget.hpp"

#include <algorithm>
#include <set>

namespace infermeter {
namespace {

struct Run {
  NodeList nodes;
  double error;
};

NodeList without(NodeList nodes, const NodeList& kept) {
  const std::set<std::string> gone(kept.begin(), kept.end());
  std::erase_if(nodes, [&](const std::string& node) { return gone.contains(node); });
  return nodes;
}

}  // namespace

NodeList find_lossy_nodes(const NodeList& nodes, const BudgetTrials& trials, int most_trials) {
  NodeList kept;
  if (nodes.empty() || trials.holds(nodes)) return kept;
  std::vector<Run> runs = {{nodes, 0}};
  for (int tried = 0; !runs.empty(); ++tried) {
    const auto worst = std::ranges::max_element(runs, {}, &Run::error);
    const NodeList run = std::move(worst->nodes);
    runs.erase(worst);
    if (run.size() > 1 && tried < most_trials) {
      const auto middle = run.begin() + std::ssize(run) / 2;
      for (const NodeList& half : {NodeList(run.begin(), middle), NodeList(middle, run.end())}) {
        runs.push_back({half, trials.error(half)});
      }
      ++tried;
      continue;
    }
    kept.insert(kept.end(), run.begin(), run.end());
    if (!runs.empty() && trials.holds(without(nodes, kept))) break;
  }
  return kept;
}

}  // namespace infermeter
