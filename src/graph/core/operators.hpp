#pragma once

#include <initializer_list>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/text.hpp"
#include "graph/core/model.hpp"

namespace infermeter {

// Families of operators that several analyses need. They go by name alone, so ONNX Runtime's own
// operators count with the standard ones.

/// Each output element comes from the input elements at the same place, after broadcasting.
bool is_elementwise(const Node& node);
/// It gives its input's elements, in order, under another shape.
bool is_reshaping(const Node& node);
/// It selects, repeats or reorders elements without computing.
bool is_movement(const Node& node);
/// Either of those two.
inline bool only_moves(const Node& node) { return is_movement(node) || is_reshaping(node); }
/// The size of its output depends on the values of its input.
bool is_data_dependent(const Node& node);
/// Its time does, whatever the size of its output.
bool has_data_dependent_work(const Node& node);
/// A Dropout counts when it may be in training mode.
bool is_random(const Node& node);
/// Its result is a sequence, a map or an optional.
bool makes_container(const Node& node);
/// It looks at its operand's shape, and at none of its elements.
bool reads_shape(const Node& node);
/// Whether the values of that operand decide the shape of the result.
bool sets_shape(const Node& node, size_t operand);

/// The operators that sum products, in which a network spends most of its time.
enum class ProductKind { none, convolution, matrix, recurrent, attention };
ProductKind product_kind(std::string_view op);
inline bool is_product(std::string_view op) { return product_kind(op) != ProductKind::none; }
inline bool is_recurrent(std::string_view op) { return product_kind(op) == ProductKind::recurrent; }
/// A product as exporters write it: neither on integers nor fused with another operator.
bool is_plain_product(std::string_view op);

/// From names between spaces.
std::set<std::string, std::less<>> operator_set(std::string_view names);

template <class Entry>
using OperatorTable = std::map<std::string, Entry, std::less<>>;

/// A table from rows that each name their operators between spaces.
template <class Entry>
OperatorTable<Entry> by_operator(std::initializer_list<std::pair<std::string_view, Entry>> rows) {
  OperatorTable<Entry> table;
  for (const auto& [names, entry] : rows) {
    for (const std::string& name : split(names, " ")) table.emplace(name, entry);
  }
  return table;
}

}  // namespace infermeter
