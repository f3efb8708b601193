#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "graph/core/model.hpp"

namespace infermeter {

/// Which steps make and read each value. A `Step` is a pointer or a place in a list, and a default
/// `MaybeStep` stands for none.
template <class Step, class MaybeStep = std::optional<Step>>
class ValueIndex {
 public:
  void add(Step step, std::span<const std::string> inputs, std::span<const std::string> outputs) {
    link(readers_, inputs, step);
    link(makers_, outputs, step);
  }
  void add_output(const std::string& value) { outputs_.insert(value); }

  /// Each step once, in the order of adding. Sibling subgraphs can make values of the same name.
  std::span<const Step> makers(const std::string& value) const { return find(makers_, value); }
  std::span<const Step> readers(const std::string& value) const { return find(readers_, value); }
  bool is_output(const std::string& value) const { return outputs_.contains(value); }

  MaybeStep maker(const std::string& value) const {
    const auto steps = makers(value);
    return steps.empty() ? MaybeStep{} : steps.back();
  }
  /// None also when the value is an output.
  MaybeStep only_reader(const std::string& value) const {
    const auto steps = readers(value);
    return steps.size() == 1 && !is_output(value) ? steps.front() : MaybeStep{};
  }

 private:
  using Links = std::unordered_map<std::string, std::vector<Step>>;

  static void link(Links& links, std::span<const std::string> values, Step step) {
    for (const std::string& value : values) {
      if (value.empty()) continue;
      std::vector<Step>& steps = links[value];
      if (steps.empty() || steps.back() != step) steps.push_back(step);
    }
  }
  static std::span<const Step> find(const Links& links, const std::string& value) {
    const auto found = links.find(value);
    return found == links.end() ? std::span<const Step>() : found->second;
  }

  Links makers_;
  Links readers_;
  std::unordered_set<std::string> outputs_;
};

/// The nodes and weights of a graph and of its subgraphs, by the names of their values. It points
/// into the graphs, so they must not change.
class GraphIndex : public ValueIndex<const Node*, const Node*> {
 public:
  explicit GraphIndex(const Graph& graph);

  const Tensor* weight(const std::string& value) const {
    return entry_or(weights_, value, nullptr);
  }
  /// The weight that is a node's operand, if it is float32.
  const Tensor* float_weight(const Node& node, size_t operand) const;

 private:
  std::unordered_map<std::string, const Tensor*> weights_;
};

}  // namespace infermeter
