#include "graph/core/facts.hpp"

#include <utility>

#include "base/error.hpp"

namespace infermeter {

const Fact& Facts::operator[](const std::string& name) const {
  static const Fact unknown;
  const auto found = facts_.find(name);
  return found == facts_.end() ? unknown : found->second;
}

const Fact& Facts::input(const Node& node, size_t index) const {
  static const std::string none;
  return (*this)[index < node.inputs.size() ? node.inputs[index] : none];
}

std::optional<std::vector<int64_t>> Facts::ints(const Node& node, const std::string& attribute,
                                                size_t operand) const {
  if (!node.has_input(operand)) return node.get<std::vector<int64_t>>(attribute, {});
  const auto& value = input(node, operand).value;
  if (!value || !is_numeric(value->type)) return std::nullopt;
  return to_ints(*value);
}

size_t normalise_axis(int64_t axis, size_t rank) {
  if (axis < 0) axis += static_cast<int64_t>(rank);
  if (axis < 0 || std::cmp_greater_equal(axis, rank))
    throw UnsupportedError("an axis is out of range");
  return static_cast<size_t>(axis);
}

}  // namespace infermeter
