#pragma once

#include <functional>
#include <iterator>
#include <type_traits>
#include <vector>

namespace infermeter {

/// What `function`, which may be a pointer to a member, gives for each item in turn.
template <class Range, class Function>
auto transformed(const Range& items, const Function& function) {
  std::vector<std::decay_t<decltype(std::invoke(function, *std::begin(items)))>> results;
  results.reserve(std::size(items));
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

/// A copy of a map's entry, or `otherwise` where it has none.
template <class Map, class Key>
auto entry_or(const Map& map, const Key& key, const typename Map::mapped_type& otherwise) {
  const auto found = map.find(key);
  return found == map.end() ? otherwise : found->second;
}

}  // namespace infermeter
