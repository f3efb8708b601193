#include "inputs/value_uses.hpp"

#include <algorithm>
#include <unordered_set>

#include "graph/core/operators.hpp"

namespace infermeter {
namespace {

// The elements of the first operand pass to the outputs.
const auto passes_first = operator_set(
    "Abs Cast CastLike Compress Expand Flatten Floor Gather GatherElements GatherND Identity Pad "
    "ReduceMax ReduceMin Reshape Round Slice Split Squeeze Tile Transpose Unique Unsqueeze");
const auto passes_all = operator_set("Concat Max Min");

// Other operators that take parameters, and the first operand that is one.
const auto parameters =
    by_operator<size_t>({{"If", 0}, {"Clip CumSum Trilu", 1}, {"NonMaxSuppression", 2}});

bool passes(const Node& node, size_t operand) {
  return passes_all.contains(node.op) ||
         (operand == 0 ? passes_first.contains(node.op) : node.op == "Where");
}

// What an Add or Sub with one constant number adds to the other operand.
std::optional<double> added_constant(const Node& node, size_t operand, const Facts& facts) {
  if (node.op != "Add" && (node.op != "Sub" || operand != 0)) return std::nullopt;
  const auto& other = facts.input(node, operand == 0 ? 1 : 0).value;
  if (!other || other->size() != 1 || !is_numeric(other->type)) return std::nullopt;
  return node.op == "Add" ? value_at(*other, 0) : -value_at(*other, 0);
}

}  // namespace

std::vector<ValueUses::Use> ValueUses::direct_uses(const std::string& name) const {
  std::vector<Use> uses;
  for (const Node* node : index_.readers(name)) {
    for (size_t operand = 0; operand < node->inputs.size(); ++operand) {
      if (node->inputs[operand] == name) uses.push_back({node, operand, 0});
    }
  }
  return uses;
}

std::vector<ValueUses::Use> ValueUses::uses_of(const std::string& name, const Facts& facts) const {
  std::vector<Use> uses;
  std::unordered_set<std::string> seen = {name};
  std::vector<std::pair<std::string, double>> pending = {{name, 0}};
  while (!pending.empty()) {
    const auto [value, offset] = std::move(pending.back());
    pending.pop_back();
    for (const Use& use : direct_uses(value)) {
      const auto added =
          passes(*use.node, use.operand) ? 0 : added_constant(*use.node, use.operand, facts);
      if (!added) uses.push_back({use.node, use.operand, offset});
      for (const std::string& output : use.node->outputs) {
        if (added && seen.insert(output).second) pending.emplace_back(output, offset + *added);
      }
    }
  }
  return uses;
}

bool ValueUses::is_parameter(const std::string& name) const {
  return std::ranges::any_of(uses_of(name), [](const Use& use) {
    const auto first = parameters.find(use.node->op);
    return sets_shape(*use.node, use.operand) ||
           (first != parameters.end() && use.operand >= first->second);
  });
}

bool ValueUses::decides_shapes(const std::string& name) const {
  std::unordered_set<std::string> seen = {name};
  for (std::vector<std::string> pending = {name}; !pending.empty();) {
    const std::vector<Use> uses = direct_uses(pending.back());
    pending.pop_back();
    for (const Use& use : uses) {
      if (sets_shape(*use.node, use.operand)) return true;
      if (reads_shape(*use.node)) continue;
      std::ranges::copy_if(use.node->outputs, std::back_inserter(pending),
                           [&](const std::string& output) { return seen.insert(output).second; });
    }
  }
  return false;
}

bool ValueUses::is_time_major(const std::string& name) const {
  return std::ranges::any_of(index_.readers(name), [](const Node* node) {
    return is_recurrent(node->op) && node->get<int64_t>("layout", 0) == 0;
  });
}

}  // namespace infermeter
