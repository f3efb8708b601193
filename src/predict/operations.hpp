#pragma once

#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/precision.hpp"
#include "graph/core/facts.hpp"
#include "graph/core/graph_index.hpp"
#include "graph/core/operators.hpp"
#include "result/warning.hpp"

namespace infermeter {

/// Something that a call has to do.
struct Operation {
  std::string op;  ///< its node's, or the name of the function that several nodes spell
  const Node* node = nullptr;
  std::vector<const Node*> nodes;   ///< with the DequantizeLinear steps that it reads through
  std::vector<std::string> inputs;  ///< those that are no constants
  std::vector<std::string> outputs;
  Precision precision{};
  double runs = 1;
};

/// A model as a flat list in the order of execution, without what a runtime works out at load
/// time. It points into the model and the facts, and indexes the list by its values.
struct Operations : ValueIndex<size_t> {
  const Facts& facts;
  std::vector<Operation> list{};
  std::unordered_set<std::string> constants{};
  std::set<std::string> results{};  ///< the model's outputs
  Warnings warnings{};
  bool has_control_flow = false;
  bool is_open_ended = false;   ///< whether the data decides how much work there is
  bool is_lower_bound = false;  ///< whether a loop of unknown length was counted once
  int64_t packed_weights = 0;   ///< elements that a runtime may dequantise on every call
  int64_t opset = 0;

  /// Call it whenever the list has changed. It drops the operations whose node is null.
  void connect();

  /// Sizes that are not known count as 1.
  Shape shape(const std::string& value) const;
  int64_t elements(const std::string& value) const { return element_count(shape(value)); }
};

/// `folds_shapes` says that arithmetic on shapes is done at load time.
Operations list_operations(const Model& model, const Facts& facts, bool folds_shapes);

/// A convolution, a matrix product or a recurrent layer, in any precision.
inline bool multiplies(const Operation& operation) { return is_product(operation.op); }

}  // namespace infermeter
