#include "profile/kernel_work.hpp"

#include <algorithm>
#include <set>

#include "model/cost.hpp"
#include "model/graph.hpp"
#include "model/operators.hpp"

namespace infermeter {
namespace {

const std::map<std::string, double> element_bytes = {
    {"fp32", 4}, {"fp16", 2}, {"bf16", 2}, {"int8", 1}};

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
    const bool reads_part = node.op.starts_with("Gather") || node.op == "Slice" ||
                            node.op == "Shape" || node.op == "Size";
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
  if (!keeps_type || kernel.outputs.empty() || !element_bytes.contains(kernel.precision))
    return std::nullopt;
  return 2 * static_cast<double>(element_count(kernel.outputs.front())) *
         element_bytes.at(kernel.precision);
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
  const auto computed_in = element_bytes.find(kernel.precision);
  const bool has_own_type = computed_in != element_bytes.end() && !only_converts(places, nodes);
  double total = 0;
  for (const std::string& value : traffic_of(places, nodes)) {
    const Fact& fact = facts[value];
    if (!fact.has_known_shape() || !is_numeric(fact.type)) return std::nullopt;
    const double size =
        has_own_type && is_floating(fact.type) ? computed_in->second : traits(fact.type).bits / 8.0;
    total += size * static_cast<double>(element_count(*fact.shape));
  }
  return total;
}

}  // namespace infermeter
