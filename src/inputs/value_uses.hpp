#pragma once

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
    double offset;  ///< a constant that was added on the way
  };

  /// The operands that a value's elements reach unchanged, through casts, reshapes, slices and the
  /// like. With `facts`, it follows the addition of a constant too.
  std::vector<Use> uses_of(const std::string& name, const Facts& facts = {}) const;

  /// Whether the value sets a shape, a count or an axis, which all samples must share.
  bool is_parameter(const std::string& name) const;
  /// Whether its elements, through any arithmetic, decide the shape of another value.
  bool decides_shapes(const std::string& name) const;
  /// Whether a recurrent layer reads the value directly, with its steps on the first axis.
  bool is_time_major(const std::string& name) const;

 private:
  std::vector<Use> direct_uses(const std::string& name) const;

  GraphIndex index_;
};

}  // namespace infermeter
