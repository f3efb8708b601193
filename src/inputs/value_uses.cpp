#include "inputs/value_uses.hpp"

#include <algorithm>
#include <cmath>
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

// What a Clip, or a Mul or Div with a small constant, multiplies the other operand by at most.
std::optional<double> constant_factor(const Node& node, size_t operand, const Facts& facts) {
  constexpr int64_t most_factors = 8;
  if (node.op == "Clip" && operand == 0) return 1;
  if (node.op != "Mul" && (node.op != "Div" || operand != 0)) return std::nullopt;
  const auto& other = facts.input(node, operand == 0 ? 1 : 0).value;
  if (!other || other->size() > most_factors || !is_numeric(other->type)) return std::nullopt;
  double largest = 0;
  for (int64_t i = 0; i < other->size(); ++i) {
    largest = std::max(largest, node.op == "Mul" ? value_at(*other, i) : 1 / value_at(*other, i));
  }
  return std::isnormal(largest) ? std::optional(largest) : std::nullopt;
}

bool takes_parameter(const ValueUses::Use& use) {
  return sets_shape(*use.node, use.operand) ||
         use.operand >= entry_or(parameters, use.node->op, SIZE_MAX);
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

std::vector<ValueUses::Use> ValueUses::follow(const std::string& name, const Facts& facts,
                                              bool follows_scaling) const {
  std::vector<Use> uses;
  std::unordered_set<std::string> seen = {name};
  for (std::vector<std::pair<std::string, Use>> pending = {{name, {}}}; !pending.empty();) {
    const auto [value, so_far] = std::move(pending.back());
    pending.pop_back();
    for (const Use& direct : direct_uses(value)) {
      const Node& node = *direct.node;
      Use use{&node, direct.operand, so_far.offset, so_far.scale, so_far.is_reduced};
      const auto added = passes(node, use.operand) ? 0 : added_constant(node, use.operand, facts);
      const auto factor =
          follows_scaling ? constant_factor(node, use.operand, facts) : std::nullopt;
      if (!added && !factor) {
        uses.push_back(use);
        continue;
      }
      use.offset = use.offset * factor.value_or(1) + added.value_or(0);
      use.scale *= factor.value_or(1);
      use.is_reduced = use.is_reduced || node.op.starts_with("Reduce");
      for (const std::string& output : node.outputs) {
        if (seen.insert(output).second) pending.emplace_back(output, use);
      }
    }
  }
  return uses;
}

std::vector<ValueUses::Use> ValueUses::uses_of(const std::string& name, const Facts& facts) const {
  return follow(name, facts, false);
}

std::vector<ValueUses::Use> ValueUses::scaled_uses_of(const std::string& name,
                                                      const Facts& facts) const {
  return follow(name, facts, true);
}

bool ValueUses::is_parameter(const std::string& name) const {
  return std::ranges::any_of(uses_of(name), takes_parameter);
}

bool ValueUses::is_parameter_itself(const std::string& name) const {
  return std::ranges::any_of(
      uses_of(name), [](const Use& use) { return !use.is_reduced && takes_parameter(use); });
}

bool ValueUses::decides_shapes(const std::string& name) const {
  return reaches(name, [](const Use& use) { return sets_shape(*use.node, use.operand); });
}

bool ValueUses::reaches(const std::string& name,
                        const std::function<bool(const Use&)>& test) const {
  std::unordered_set<std::string> seen = {name};
  for (std::vector<std::string> pending = {name}; !pending.empty();) {
    const std::vector<Use> uses = direct_uses(pending.back());
    pending.pop_back();
    for (const Use& use : uses) {
      if (test(use)) return true;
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
