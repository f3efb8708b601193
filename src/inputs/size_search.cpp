#include <algorithm>

#include "base/lists.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/shapes.hpp"
#include "inputs/plan_steps.hpp"

namespace infermeter {
namespace {

// The search is bounded by work and not by time, so that its result is the same on every machine.
constexpr size_t max_guesses = 2000;
constexpr size_t max_node_visits = 1'000'000;
constexpr size_t max_trials = 60;
constexpr size_t max_hints = 48;
constexpr int64_t max_guessed_elements = int64_t{1} << 26;

// A size that a layer needs nearly always shows in a weight's shape or in a small constant.
std::vector<int64_t> sizes_in_model(const Model& model) {
  std::vector<int64_t> hints;
  const auto add = [&](int64_t size) {
    if (size > 1 && size <= 65536 && hints.size() < max_hints && !has(hints, size)) {
      hints.push_back(size);
    }
  };
  for_each_graph(model.graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      std::vector<Tensor> tensors;
      if (auto value = constant_value(node)) tensors.push_back(std::move(*value));
      for (const std::string& name : node.inputs) {
        if (graph.weights.contains(name)) tensors.push_back(graph.weights.at(name));
      }
      for (const Tensor& tensor : tensors) {
        std::ranges::for_each(tensor.shape, add);
        if (tensor.type == ElementType::int64 && tensor.size() <= 8)
          std::ranges::for_each(to_ints(tensor), add);
      }
    }
  });
  hints.push_back(1);
  return hints;
}

// The changes to try: realistic sizes for each role at once and then for each dimension, and after
// those the model's own numbers.
std::vector<Guess> list_moves(const Model& model, const std::map<std::string, Role>& open) {
  std::map<Role, std::vector<std::string>> by_role;
  for (const auto& [key, role] : open) by_role[role].push_back(key);
  std::vector<std::vector<std::string>> groups;
  groups.reserve(by_role.size() + open.size());
  for (const auto& entry : by_role) groups.push_back(entry.second);
  for (const auto& [key, role] : open) {
    if (by_role[role].size() > 1) groups.push_back({key});
  }
  const std::vector<int64_t> hints = sizes_in_model(model);
  std::vector<Guess> moves;
  for (const bool realistic : {true, false}) {
    for (const auto& group : groups) {
      for (const int64_t size : realistic ? realistic_sizes(open.at(group.front())) : hints) {
        Guess& move = moves.emplace_back();
        for (const std::string& key : group) move[key] = size;
      }
    }
  }
  return moves;
}

// `depth` says how far a guess gets, where `goal` is all the way.
std::optional<Guess> climb(Guess best, const std::vector<Guess>& moves, size_t goal, size_t budget,
                           const std::function<size_t(const Guess&)>& depth) {
  std::set<Guess> tried = {best};
  size_t reached = depth(best);
  for (size_t next = 0; reached < goal && next < moves.size() && tried.size() < budget; ++next) {
    Guess guess = moves[next];
    guess.insert(best.begin(), best.end());
    if (!tried.insert(guess).second) continue;
    if (const size_t deeper = depth(guess); deeper > reached) {
      reached = deeper;
      best = std::move(guess);
      next = static_cast<size_t>(-1);
    }
  }
  return reached == goal ? std::optional(best) : std::nullopt;
}

}  // namespace

Guess search_sizes(const Model& model, const Dimensions& sizes,
                   const std::function<FeedPlan(const Guess&)>& plan_for, const Trial& trial) {
  Guess first = sizes.first_guess();
  if (first.empty()) return first;
  const std::vector<Guess> moves = list_moves(model, sizes.open_roles());
  const size_t nodes = model.graph.nodes.size();
  const size_t budget = std::clamp<size_t>(max_node_visits / (nodes + 1), 20, max_guesses);
  const auto is_modest = [](const FeedPlan& plan) {
    return std::ranges::all_of(plan.inputs, [](const InputPlan& input) {
      return !input.shape_guessed || element_count(input.shape) <= max_guessed_elements;
    });
  };
  const auto inferred_depth = [&](const FeedPlan& plan) {
    return is_modest(plan) ? infer_shapes(model, plan.facts()).failed_node.value_or(nodes) : 0;
  };
  const auto inferred = climb(first, moves, nodes, budget,
                              [&](const Guess& g) { return inferred_depth(plan_for(g)); });
  if (!trial) return inferred.value_or(first);

  // Inference misses some faults. Where it rejects every guess, it may be the one that is wrong.
  size_t trials = 0;
  const auto run_depth = [&](const Guess& guess) {
    const FeedPlan plan = plan_for(guess);
    const bool worth_a_run = inferred ? inferred_depth(plan) == nodes : is_modest(plan);
    return static_cast<size_t>(worth_a_run && trials++ < max_trials && trial(plan));
  };
  return climb(inferred.value_or(first), moves, 1, budget, run_depth)
      .value_or(inferred.value_or(first));
}

}  // namespace infermeter
