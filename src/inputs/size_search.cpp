#include <fmt/format.h>

#include <algorithm>

#include "base/lists.hpp"
#include "base/progress.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "graph/onnx/shapes.hpp"
#include "inputs/plan_steps.hpp"

namespace infermeter {
namespace {

// Limits on work come first, so that the result is the same on every machine.
constexpr size_t max_guesses = 2000;
constexpr size_t max_node_visits = 1'000'000;
constexpr size_t max_trials = 60;
constexpr size_t max_hints = 48;
constexpr int64_t max_hint = 65536;
// In elements: for all guessed inputs together, for those of all trials, and for any one result.
constexpr int64_t modest_elements = int64_t{1} << 23;
constexpr int64_t max_guessed_elements = int64_t{1} << 27;
constexpr int64_t max_tried_elements = int64_t{1} << 27;
constexpr int64_t max_result_elements = int64_t{1} << 27;
// For inference, and again for the runs after the first. Those get longer if the first was slow.
constexpr Seconds search_time{10};

// A size that a layer needs nearly always shows in a weight's shape or in a small constant.
std::vector<int64_t> sizes_in_model(const Model& model, const Facts& facts) {
  std::vector<int64_t> hints;
  const auto add = [&](int64_t size) {
    if (size > 1 && size <= max_hint && hints.size() < max_hints && !has(hints, size)) {
      hints.push_back(size);
    }
  };
  for (const Node& node : model.graph.nodes) {
    // The size of a head shows only as a share of a layer's width.
    const auto heads = node.get<int64_t>("num_heads", 0);
    const Fact& queries = facts.input(node, 0);
    if (heads <= 0 || heads > max_hint || !queries.shape || queries.shape->empty()) continue;
    const auto shared = std::clamp<int64_t>(node.get("kv_num_heads", heads), 0, max_hint);
    for (const int64_t size : {queries.shape->back() / heads,
                               queries.shape->back() / (heads + 2 * shared), heads, shared})
      add(size);
  }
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
std::vector<Guess> list_moves(const Model& model, const std::map<std::string, Role>& open,
                              const FeedPlan& first) {
  std::map<Role, std::vector<std::string>> by_role;
  for (const auto& [key, role] : open) by_role[role].push_back(key);
  std::vector<std::vector<std::string>> groups;
  groups.reserve(by_role.size() + open.size());
  for (const auto& entry : by_role) groups.push_back(entry.second);
  for (const auto& [key, role] : open) {
    if (by_role[role].size() > 1) groups.push_back({key});
  }
  std::vector<int64_t> hints;
  // One dimension often follows another, as an offset table is one longer than its rows.
  for (const InputPlan& input : first.inputs) {
    for (const int64_t size : input.shape) {
      if (size <= 1 || hints.size() >= max_hints / 4) continue;
      add_new(hints, size);
      if (first.is_packed()) add_new(hints, size + 1);
    }
  }
  for (const int64_t size : sizes_in_model(model, infer_shapes(model, first.facts()).facts))
    add_new(hints, size);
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

int64_t guessed_elements(const FeedPlan& plan) {
  int64_t elements = 0;
  for (const InputPlan& input : plan.inputs) {
    if (input.shape_guessed)
      elements += std::min(element_count(input.shape), max_guessed_elements + 1);
  }
  return elements;
}

class SizeSearch {
 public:
  SizeSearch(const Model& model, const Dimensions& sizes,
             const std::function<FeedPlan(const Guess&)>& plan_for)
      : model_(model), sizes_(sizes), plan_for_(plan_for), first_(plan_for(sizes.first_guess())) {
    size_t nodes = 1;
    for_each_node(model.graph, [&](const Node&) { ++nodes; });
    budget_ = std::clamp<size_t>(max_node_visits / nodes, 20, max_guesses);
    most_elements_ =
        std::clamp(4 * guessed_elements(first_), modest_elements, max_guessed_elements);
    // A weight that is unpacked is a result too, of up to four elements for each that is stored.
    for_each_tensor(model.graph, [&](const std::string&, const Tensor& tensor) {
      largest_result_ = std::max(largest_result_, 4 * tensor.size());
    });
    // What the user asked for may be as large as they like.
    for (const InputPlan& input : first_.inputs) {
      if (!input.shape_guessed && element_count(input.shape) > modest_elements)
        largest_result_ = INT64_MAX;
    }
  }

  std::optional<Guess> by_inference() {
    const size_t goal = model_.graph.nodes.size();
    const size_t reached = inferred_depth(first_);
    if (reached == goal) return sizes_.first_guess();
    return climb(sizes_.first_guess(), reached, goal, search_time,
                 [&](const FeedPlan& plan) { return inferred_depth(plan); });
  }

  // Inference misses some faults. Where it rejects every guess, it may be the one that is wrong.
  std::optional<Guess> by_running(const Guess& start, bool trusts_inference, const Trial& trial) {
    size_t trials = 0;
    int64_t tried_elements = 0;
    const auto runs = [&](const FeedPlan& plan) {
      const int64_t elements = guessed_elements(plan);
      if (trials == max_trials || tried_elements > max_tried_elements || elements > most_elements_)
        return false;
      const Inference inference = infer_shapes(model_, plan.facts());
      if ((trusts_inference && inference.failed_node) || first_oversized(inference.facts))
        return false;
      ++trials;
      tried_elements += elements;
      return trial(plan);
    };
    const auto began = Clock::now();
    if (runs(plan_for_(start))) return start;
    return climb(start, 0, 1, search_time + 4 * Seconds(Clock::now() - began), runs);
  }

 private:
  std::optional<size_t> first_oversized(const Facts& facts) const {
    for (size_t index = 0; index < model_.graph.nodes.size(); ++index) {
      const auto& shape = facts[id_of(model_.graph.nodes[index])].shape;
      if (shape && element_count(*shape) > largest_result_) return index;
    }
    return std::nullopt;
  }

  // The number of nodes that take the plan.
  size_t inferred_depth(const FeedPlan& plan) const {
    if (guessed_elements(plan) > most_elements_) return 0;
    const Inference inference = infer_shapes(model_, plan.facts());
    const size_t nodes = model_.graph.nodes.size();
    return std::min(inference.failed_node.value_or(nodes),
                    first_oversized(inference.facts).value_or(nodes));
  }

  // `depth` says how far a plan gets, where `goal` is all the way.
  std::optional<Guess> climb(Guess best, size_t reached, size_t goal, Seconds allowed,
                             const std::function<size_t(const FeedPlan&)>& depth) {
    const std::vector<Guess> moves = list_moves(model_, sizes_.open_roles(), first_);
    std::set<Guess> tried = {best};
    try {
      const Deadline deadline(allowed);
      for (size_t next = 0; reached < goal && next < moves.size() && tried.size() < budget_;
           ++next) {
        throw_if_interrupted();
        Guess guess = moves[next];
        guess.insert(best.begin(), best.end());
        if (!tried.insert(guess).second) continue;
        progress_.say(fmt::format(
            "guess {} at the sizes of the inputs; --shape or --dim skips this", tried.size()));
        if (const size_t deeper = depth(plan_for_(guess)); deeper > reached) {
          reached = deeper;
          best = std::move(guess);
          next = static_cast<size_t>(-1);
        }
      }
    } catch (const OutOfTime&) {
      // The deadline that passed may be the caller's.
      Deadline::check();
    }
    return reached == goal ? std::optional(best) : std::nullopt;
  }

  const Model& model_;
  const Dimensions& sizes_;
  const std::function<FeedPlan(const Guess&)>& plan_for_;
  FeedPlan first_;
  size_t budget_ = 0;
  int64_t most_elements_ = 0;
  int64_t largest_result_ = max_result_elements;
  ProgressReport progress_;
};

}  // namespace

Guess search_sizes(const Model& model, const Dimensions& sizes,
                   const std::function<FeedPlan(const Guess&)>& plan_for, const Trial& trial) {
  Guess first = sizes.first_guess();
  if (first.empty()) return first;
  SizeSearch search(model, sizes, plan_for);
  const auto inferred = search.by_inference();
  Guess start = inferred.value_or(first);
  return trial ? search.by_running(start, inferred.has_value(), trial).value_or(start) : start;
}

}  // namespace infermeter
