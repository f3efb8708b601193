#include "result/budget.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "base/lists.hpp"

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
  for (int tried = 0; tried < most_trials; ++tried) {
    const auto worst = std::ranges::max_element(runs, {}, &Run::error);
    const NodeList run = std::move(worst->nodes);
    runs.erase(worst);
    if (run.size() == 1) {
      kept.push_back(run.front());
      if (runs.empty() || trials.holds(without(nodes, kept))) return kept;
      continue;
    }
    const auto middle = run.begin() + std::ssize(run) / 2;
    for (const NodeList& half : {NodeList(run.begin(), middle), NodeList(middle, run.end())}) {
      runs.push_back({half, trials.error(half)});
    }
  }

  // The loss is spread widely, so the fewest of the worst runs that will do are found by halving.
  std::ranges::stable_sort(runs, std::greater{}, &Run::error);
  const auto with_worst = [&](size_t count) {
    NodeList more = kept;
    for (const Run& run : std::span(runs).first(count)) append(more, run.nodes);
    return more;
  };
  size_t too_few = 0;
  size_t enough = runs.size();
  while (too_few + 1 < enough) {
    const size_t count = (too_few + enough) / 2;
    (trials.holds(without(nodes, with_worst(count))) ? enough : too_few) = count;
  }
  return with_worst(enough);
}

}  // namespace infermeter
