#include "kernels/lineage.hpp"

#include <algorithm>

#include "graph/core/editing.hpp"

namespace infermeter {
namespace {

using Counterparts = std::vector<std::optional<size_t>>;  // by original node

// The node that makes the same value, behind any conversions that were put after it.
std::optional<size_t> by_value(size_t place, const NodeGraph& original,
                               const NodeGraph& rewritten) {
  const Node& node = original.node(place);
  const auto namesakes = original.makers_of(id_of(node));
  const auto makers = rewritten.makers_of(id_of(node));
  const auto nth = static_cast<size_t>(std::ranges::find(namesakes, place) - namesakes.begin());
  if (nth >= makers.size()) return std::nullopt;
  size_t maker = makers[nth];
  while (is_conversion(rewritten.node(maker)) && rewritten.node(maker).op != node.op &&
         !rewritten[maker].makers.empty()) {
    maker = rewritten[maker].makers.front();
  }
  return maker;
}

// A value that had to be renamed, as in a branch that was inlined, has `_N` after its name.
void match_renamed(const NodeGraph& original, const NodeGraph& rewritten,
                   Counterparts& counterparts) {
  for (size_t place = 0; place < rewritten.size(); ++place) {
    const Node& node = rewritten.node(place);
    const std::string& value = id_of(node);
    if (!original.makers_of(value).empty()) continue;
    for (const size_t source : original.makers_of(value.substr(0, value.rfind('_')))) {
      if (counterparts[source] || original.node(source).op != node.op) continue;
      counterparts[source] = place;
      break;
    }
  }
}

}  // namespace

std::vector<Places> trace_lineage(const NodeGraph& original, const NodeGraph& rewritten) {
  Counterparts counterparts(original.size());
  for (size_t place = 0; place < original.size(); ++place) {
    counterparts[place] = by_value(place, original, rewritten);
  }
  match_renamed(original, rewritten, counterparts);

  // A node whose value is gone was folded together with its reader.
  std::vector<Places> sources(rewritten.size());
  for (size_t place = original.size(); place-- > 0;) {
    for (const size_t reader : original[place].readers) {
      if (!counterparts[place]) counterparts[place] = counterparts[reader];
    }
    if (counterparts[place]) sources[*counterparts[place]].push_back(place);
  }

  // A node that is new is a step towards its reader, or towards the node around it.
  std::vector<Places> served = sources;
  for (size_t place = rewritten.size(); place-- > 0;) {
    const NodeGraph::Entry& entry = rewritten[place];
    for (const size_t reader : entry.readers) {
      if (served[place].empty()) served[place] = served[reader];
    }
    if (served[place].empty() && entry.outer) served[place] = served[*entry.outer];
    if (!is_conversion(*entry.node)) sources[place] = served[place];
  }
  return sources;
}

}  // namespace infermeter
