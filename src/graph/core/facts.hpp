#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/core/model.hpp"
#include "graph/core/name_map.hpp"

namespace infermeter {

/// What is known of a value without running the model.
struct Fact {
  ElementType type = ElementType::undefined;
  std::optional<Shape> shape{};  ///< nothing when even the rank is unknown
  std::optional<Tensor> value{};

  bool has_known_shape() const { return shape && is_known(*shape); }
};

inline Fact fact_of(const Tensor& tensor) { return {tensor.type, tensor.shape, tensor}; }

/// By value name.
class Facts {
 public:
  void set(const std::string& name, Fact fact) { facts_[name] = std::move(fact); }
  /// A fact that knows nothing, for a name that has none.
  const Fact& operator[](const std::string& name) const;

  /// A node's operand, which may be left out.
  const Fact& input(const Node& node, size_t index) const;
  /// A list of integers that older opsets hold in an attribute and newer ones in an operand. It is
  /// empty when both are left out, and nothing when the operand's value is unknown.
  std::optional<std::vector<int64_t>> ints(const Node& node, const std::string& attribute,
                                           size_t operand) const;

 private:
  NameMap<Fact> facts_;
};

/// Counts a negative axis from the end. Throws UnsupportedError when it is outside the rank.
size_t normalise_axis(int64_t axis, size_t rank);

}  // namespace infermeter
