#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/core/model.hpp"
#include "graph/core/name_map.hpp"

namespace infermeter {

/// Which steps make and read each value. A `Step` is a pointer or a place in a list, and a default
/// `MaybeStep` stands for none.
template <class Step, class MaybeStep = std::optional<Step>, class Name = std::string>
class ValueIndex {
 public:
  void add(Step step, std::span<const std::string> inputs, std::span<const std::string> outputs) {
    link(&Links::readers, inputs, step);
    link(&Links::makers, outputs, step);
  }
  void add_output(const std::string& value) { values_[value].is_output = true; }
  void reserve(size_t values) { values_.reserve(values); }

  /// Each step once, in the order of adding. Sibling subgraphs can make values of the same name.
  std::span<const Step> makers(const std::string& value) const { return of(value).makers.all(); }
  std::span<const Step> readers(const std::string& value) const { return of(value).readers.all(); }
  bool is_output(const std::string& value) const { return of(value).is_output; }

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
  // Most values have one maker and one reader, which then take no allocation.
  struct Steps {
    std::optional<Step> first;
    std::vector<Step> several;

    std::span<const Step> all() const {
      return first && several.empty() ? std::span(&*first, 1) : std::span<const Step>(several);
    }
    void add(Step step) {
      if (!first) first = step;
      if (all().back() == step) return;
      if (several.empty()) several.push_back(*first);
      several.push_back(step);
    }
  };
  struct Links {
    Steps makers;
    Steps readers;
    bool is_output = false;
  };

  void link(Steps Links::* side, std::span<const std::string> values, Step step) {
    for (const std::string& value : values) {
      if (!value.empty()) (values_[value].*side).add(step);
    }
  }
  const Links& of(const std::string& value) const {
    static const Links none;
    const auto found = values_.find(value);
    return found == values_.end() ? none : found->second;
  }

  NameMap<Links, Name> values_;
};

/// The nodes and weights of a graph and of its subgraphs, by the names of their values. It points
/// into the graphs, so they must not change.
class GraphIndex : public ValueIndex<const Node*, const Node*, std::string_view> {
 public:
  explicit GraphIndex(const Graph& graph);

  const Tensor* weight(const std::string& value) const {
    return entry_or(weights_, value, nullptr);
  }
  /// The weight that is a node's operand, if it is float32.
  const Tensor* float_weight(const Node& node, size_t operand) const;

 private:
  NameMap<const Tensor*, std::string_view> weights_;
};

}  // namespace infermeter
