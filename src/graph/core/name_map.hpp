#pragma once

#include <ankerl/unordered_dense.h>

#include <functional>
#include <string>
#include <string_view>

namespace infermeter {

// A pass over a graph is mostly look-ups of values by name, for which the standard tables, with an
// allocation for each entry, are several times slower. With a `Name` of std::string_view, the names
// must outlive the table.

struct NameHash {
  using is_transparent = void;
  using is_avalanching = void;
  uint64_t operator()(std::string_view name) const noexcept {
    return ankerl::unordered_dense::hash<std::string_view>{}(name);
  }
};

/// Adding an entry moves no other.
template <class Value, class Name = std::string>
using NameMap = ankerl::unordered_dense::segmented_map<Name, Value, NameHash, std::equal_to<>>;
template <class Name = std::string>
using NameTable = ankerl::unordered_dense::set<Name, NameHash, std::equal_to<>>;

}  // namespace infermeter
