#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/lists.hpp"
#include "base/tensor.hpp"

namespace infermeter {

// An ONNX model as plain values. Tensors are views of the mapped files, so a model is cheap to
// load and to copy, and its weights stay on disk until something reads them.

struct Dimension {
  int64_t size = -1;   ///< negative when it is open
  std::string name{};  ///< of an open dimension, where it has one
};

/// The declaration of a graph's input or output.
struct ValueInfo {
  std::string name;
  ElementType type = ElementType::undefined;
  std::optional<std::vector<Dimension>> dims{};  ///< nothing when even the rank is unknown
  std::string container{};   ///< `sequence`, `map`, ... for a value that is no plain tensor
  std::string type_proto{};  ///< the serialised type of such a value
};

struct Graph;
using Subgraph = std::shared_ptr<const Graph>;

/// A serialised attribute of a kind that nothing here needs to look into.
struct OpaqueAttribute {
  std::string proto;
};

using Attribute = std::variant<int64_t, float, std::string, Tensor, Subgraph, std::vector<int64_t>,
                               std::vector<float>, std::vector<std::string>, OpaqueAttribute>;
using Attributes = std::map<std::string, Attribute>;

struct Node {
  std::string op;
  std::vector<std::string> inputs;  ///< an optional input that is left out has an empty name
  std::vector<std::string> outputs;
  Attributes attributes{};
  std::string name{};
  std::string domain{};          ///< empty for standard operators
  bool is_switched_off = false;  ///< of a Dropout whose operands are known to make it drop nothing

  template <class Value>
  const Value* find(const std::string& key) const {
    const auto found = attributes.find(key);
    return found == attributes.end() ? nullptr : std::get_if<Value>(&found->second);
  }
  template <class Value>
  Value get(const std::string& key, const Value& otherwise) const {
    const auto* value = find<Value>(key);
    return value != nullptr ? *value : otherwise;
  }
  bool flag(const std::string& key) const { return get<int64_t>(key, 0) != 0; }
  bool has_input(size_t index) const { return index < inputs.size() && !inputs[index].empty(); }
};

/// How a file stored a weight that a graph holds in dense form.
struct SparseForm {
  Blob proto;
  Tensor dense;  ///< the form serves for as long as the weight is this very tensor
};

struct Graph {
  std::string name;
  std::vector<ValueInfo> inputs;  ///< those that must be fed; weights are never among them
  std::vector<ValueInfo> outputs;
  std::vector<Node> nodes;  ///< each after the nodes that it reads from
  TensorMap weights;
  /// Weights that the file also lists as inputs, which keeps runtimes from folding them, with their
  /// declarations.
  std::map<std::string, ValueInfo> overridable_weights;
  std::map<std::string, SparseForm> sparse_forms;
};

struct Model {
  int64_t ir_version = 8;
  std::map<std::string, int64_t> opsets;  ///< by domain; the standard one is empty
  Graph graph;
  std::string header;  ///< the rest of the file, serialised: producer, description and so on
  std::map<std::string, std::string> metadata{};

  int64_t opset() const { return entry_or(opsets, "", 0); }
};

}  // namespace infermeter
