#include "kernels/kernel_work.hpp"

#include <algorithm>
#include <set>

#include "graph/core/cost.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/operators.hpp"

namespace infermeter {
namespace {

// 0 when the runtime does not say.
int element_bytes_of(const Kernel& kernel) {
  return element_bytes(parse_precision(kernel.precision));
}

// Conversions that were fused away, such as the Q and DQ around an integer kernel, cost nothing.
bool only_converts(const Places& places, const NodeGraph& nodes) {
  return std::ranges::all_of(places,
                             [&](size_t place) { return is_conversion(nodes.node(place)); });
}

bool is_countable(const Places& places, const NodeGraph& nodes) {
  return !places.empty() && std::ranges::none_of(places, [&](size_t place) {
    return nodes[place].is_in_loop || !subgraphs_of(nodes.node(place)).empty();
  });
}

// The values that cross the kernel's edge. One that is read in part goes by that part.
std::multiset<std::string> traffic_of(const Places& places, const NodeGraph& nodes) {
  const auto is_inside = [&](size_t place) { return std::ranges::binary_search(places, place); };
  std::set<std::string> seen = {""};
  std::multiset<std::string> values;
  for (const size_t place : places) {
    const Node& node = nodes.node(place);
    const bool reads_part =
        node.op.starts_with("Gather") || node.op == "Slice" || reads_shape(node);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!seen.insert(node.inputs[i]).second) continue;
      values.insert(i == 0 && reads_part ? node.outputs.at(0) : node.inputs[i]);
    }
    const Places& readers = nodes[place].readers;
    const bool leaves = readers.empty() || !std::ranges::all_of(readers, is_inside);
    for (const std::string& value : node.outputs) {
      if (seen.insert(value).second && leaves) values.insert(value);
    }
  }
  return values;
}

std::optional<double> adapter_bytes(const Kernel& kernel) {
  // One that changes the type has two sizes of element, and a reshape moves nothing.
  const bool keeps_type = kernel.op.starts_with("Reorder") || kernel.op == "Transpose";
  if (!keeps_type || kernel.outputs.empty() || element_bytes_of(kernel) == 0) return std::nullopt;
  return 2 * static_cast<double>(element_count(kernel.outputs.front())) * element_bytes_of(kernel);
}

}  // namespace

std::optional<double> kernel_flops(const Places& places, const NodeGraph& nodes,
                                   const Facts& facts) {
  if (!is_countable(places, nodes)) return std::nullopt;
  const bool counts_conversions = only_converts(places, nodes);
  double total = 0;
  for (const size_t place : places) {
    if (!counts_conversions && is_conversion(nodes.node(place))) continue;
    const std::optional<double> flops = count_flops(nodes.node(place), facts);
    if (!flops) return std::nullopt;
    total += *flops;
  }
  return total;
}

std::optional<double> kernel_bytes(const Kernel& kernel, const Places& places,
                                   const NodeGraph& nodes, const Facts& facts) {
  if (places.empty()) return adapter_bytes(kernel);
  if (!is_countable(places, nodes)) return std::nullopt;
  // Runtimes reshape in place where they can.
  if (std::ranges::all_of(places, [&](size_t place) { return is_reshaping(nodes.node(place)); }))
    return std::nullopt;
  const int own_bytes = element_bytes_of(kernel);
  const bool has_own_type = own_bytes > 0 && !only_converts(places, nodes);
  double total = 0;
  for (const std::string& value : traffic_of(places, nodes)) {
    const Fact& fact = facts[value];
    if (!fact.has_known_shape() || !is_numeric(fact.type)) return std::nullopt;
    const double size =
        has_own_type && is_floating(fact.type) ? own_bytes : traits(fact.type).bits / 8.0;
    total += size * static_cast<double>(element_count(*fact.shape));
  }
  return total;
}

}  // namespace infermeter
