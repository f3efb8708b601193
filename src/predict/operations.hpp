#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/precision.hpp"
#include "graph/core/facts.hpp"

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
/// time. It points into the model and the facts.
struct Operations {
  const Facts& facts;
  std::vector<Operation> list{};
  std::unordered_set<std::string> constants{};
  std::unordered_set<std::string> results{};  ///< the model's outputs
  std::vector<std::string> warnings{};
  bool has_control_flow = false;
  bool is_open_ended = false;  ///< whether the data decides how much work there is

  /// Call it whenever the list has changed.
  void connect();
  std::optional<size_t> maker(const std::string& value) const;
  const std::vector<size_t>& readers(const std::string& value) const;
  /// Nothing also when the model gives the value as an output.
  std::optional<size_t> only_reader(const std::string& value) const;

  /// Sizes that are not known count as 1.
  Shape shape(const std::string& value) const;
  int64_t elements(const std::string& value) const { return element_count(shape(value)); }

  std::unordered_map<std::string, size_t> makers{};
  std::unordered_map<std::string, std::vector<size_t>> all_readers{};
};

/// `folds_shapes` says that arithmetic on shapes is done at load time.
Operations list_operations(const Model& model, const Facts& facts, bool folds_shapes);

/// A convolution, a matrix product or a recurrent layer, in any precision.
bool multiplies(const Operation& operation);
bool convolves(const Operation& operation);

}  // namespace infermeter
