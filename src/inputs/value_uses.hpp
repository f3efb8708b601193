#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/core/facts.hpp"
#include "graph/core/graph_index.hpp"

namespace infermeter {

/// Where a graph's values end up, in subgraphs too. The model must outlive it.
class ValueUses {
 public:
  explicit ValueUses(const Model& model) : index_(model.graph) {}

  struct Use {
    const Node* node;
    size_t operand;
    double offset;            ///< a constant that was added on the way
    double scale = 1;         ///< and one that multiplied it
    bool is_reduced = false;  ///< whether only its largest or smallest element arrives
  };

  /// The operands that a value's elements reach unchanged, through casts, reshapes, slices and the
  /// like. With `facts`, it follows the addition of a constant too.
  std::vector<Use> uses_of(const std::string& name, const Facts& facts = {}) const;
  /// The same, and through clipping and multiplying by constants too.
  std::vector<Use> scaled_uses_of(const std::string& name, const Facts& facts) const;
  /// The operands that take the value itself.
  std::vector<Use> direct_uses(const std::string& name) const;
  /// Whether its elements, through any arithmetic, reach an operand that passes the test.
  bool reaches(const std::string& name, const std::function<bool(const Use&)>& test) const;

  /// Whether the value sets a shape, a count or an axis, which all samples must share.
  bool is_parameter(const std::string& name) const;
  /// The same, where the largest of its elements does not count: that serves all samples at once.
  bool is_parameter_itself(const std::string& name) const;
  /// Whether its elements, through any arithmetic, decide the shape of another value.
  bool decides_shapes(const std::string& name) const;
  /// Whether a recurrent layer reads the value directly, with its steps on the first axis.
  bool is_time_major(const std::string& name) const;

 private:
  std::vector<Use> follow(const std::string& name, const Facts& facts, bool follows_scaling) const;

  GraphIndex index_;
};

}  // namespace infermeter
