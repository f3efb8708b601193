#include "graph/core/loops.hpp"

#include <algorithm>

#include "graph/core/fold.hpp"
#include "graph/core/graph.hpp"
#include "graph/core/graph_index.hpp"

namespace infermeter {
namespace {

// Exporters write the largest integer for a loop that has no limit.
constexpr int64_t no_limit = INT32_MAX;
constexpr int64_t most_folds = 100'000;

std::optional<int64_t> lone_number(const Fact& fact) {
  const bool is_lone = fact.value && fact.value->size() == 1 && is_numeric(fact.value->type);
  return is_lone ? std::optional(int_at(*fact.value, 0)) : std::nullopt;
}

// The part of a Loop's body that decides whether it goes on. The body takes the number of the pass,
// the condition and the carried values, and gives the last two.
class Condition {
 public:
  Condition(const Node& loop, const Graph& body, const Facts& facts) : body_(body), facts_(facts) {
    const GraphIndex index(body);
    const std::vector<std::string> inputs = names_of(body.inputs);
    std::set<std::string> needed;
    for (std::vector pending = {body.outputs.front().name}; !pending.empty();) {
      const std::string name = std::move(pending.back());
      pending.pop_back();
      if (!needed.insert(name).second) continue;
      const size_t input = std::ranges::find(inputs, name) - inputs.begin();
      if (input > 0 && input < inputs.size()) {
        carried_.push_back(input);
        pending.push_back(body.outputs[input - 1].name);
        values_.set(name, facts.input(loop, input));
      } else if (input > 0) {
        values_.set(name, facts[name]);
        const Node* maker = facts[name].value ? nullptr : index.maker(name);
        if (maker != nullptr) append(pending, maker->inputs);
      }
    }
    counts_passes_ = needed.contains(inputs.front());
    for (const Node& node : body.nodes) {
      if (needed.contains(id_of(node)) && !facts[id_of(node)].value) nodes_.push_back(&node);
    }
  }

  std::optional<int64_t> passes(int64_t limit) {
    for (int64_t pass = 0; pass * (std::ssize(nodes_) + 1) < most_folds; ++pass) {
      const std::optional<int64_t> goes_on = run(pass);
      if (!goes_on) return std::nullopt;
      if (*goes_on == 0 || pass + 1 == limit) return pass + 1;
      if (!carry() && !counts_passes_) return limit;
    }
    return std::nullopt;
  }

 private:
  std::optional<int64_t> run(int64_t pass) {
    const std::string& counter = body_.inputs.front().name;
    const Shape shape = facts_[counter].has_known_shape() ? *facts_[counter].shape : Shape{};
    if (element_count(shape) != 1) return std::nullopt;
    values_.set(counter, fact_of(make_int_tensor(ElementType::int64, shape, {&pass, 1})));
    for (const Node* node : nodes_) {
      const auto value = fold(*node, values_, facts_[id_of(*node)]);
      if (!value) return std::nullopt;
      values_.set(id_of(*node), fact_of(*value));
    }
    return lone_number(values_[body_.outputs.front().name]);
  }

  // Returns whether any value changed.
  bool carry() {
    const auto next =
        map_list(carried_, [&](size_t input) { return values_[body_.outputs[input - 1].name]; });
    bool has_changed = false;
    for (size_t i = 0; i < next.size(); ++i) {
      const std::string& name = body_.inputs[carried_[i]].name;
      const auto& old = values_[name].value;
      has_changed = has_changed || !old || !next[i].value || !identical(*old, *next[i].value);
      values_.set(name, next[i]);
    }
    return has_changed;
  }

  const Graph& body_;
  const Facts& facts_;
  Facts values_;
  std::vector<const Node*> nodes_;
  std::vector<size_t> carried_;  // the inputs that it reads
  bool counts_passes_ = false;
};

std::optional<int64_t> loop_passes(const Node& node, const Facts& facts) {
  const auto body = node.get<Subgraph>("body", nullptr);
  const auto limit = node.has_input(0) ? lone_number(facts.input(node, 0)) : no_limit;
  if (!body || body->inputs.size() < 2 || body->outputs.size() + 1 < body->inputs.size() || !limit)
    return std::nullopt;
  if (*limit <= 0) return 0;
  if (!node.has_input(1)) return limit;
  const auto starts = lone_number(facts.input(node, 1));
  return starts.value_or(0) == 0 ? starts : Condition(node, *body, facts).passes(*limit);
}

}  // namespace

int64_t scan_length(const Node& node, const Facts& facts) {
  const auto& scanned = facts.input(node, node.inputs.size() - 1).shape;
  if (node.op != "Scan" || !scanned || scanned->empty()) return -1;
  const auto axes = node.get<Shape>("scan_input_axes", {});
  return (*scanned)[normalise_axis(axes.empty() ? 0 : axes.back(), scanned->size())];
}

std::optional<int64_t> passes_of(const Node& node, const Facts& facts) {
  const int64_t passes =
      node.op == "Loop" ? loop_passes(node, facts).value_or(-1) : scan_length(node, facts);
  return passes >= 0 && passes < no_limit ? std::optional(passes) : std::nullopt;
}

}  // namespace infermeter
