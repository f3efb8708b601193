#pragma once

#include <algorithm>
#include <functional>
#include <type_traits>
#include <vector>

namespace infermeter {

/// Whether an item, or that part of one, equals `value`.
template <class Part = std::identity>
bool has(const auto& items, const auto& value, Part part = {}) {
  return std::ranges::find(items, value, part) != std::ranges::end(items);
}

template <class Item>
void add_new(std::vector<Item>& items, const std::type_identity_t<Item>& item) {
  if (!has(items, item)) items.push_back(item);
}

template <class Item>
void append(std::vector<Item>& items, std::vector<Item> more) {
  std::ranges::move(more, std::back_inserter(items));
}

/// What `make`, which can be a member, gives for each item.
auto map_list(const auto& items, const auto& make) {
  std::vector<std::decay_t<decltype(std::invoke(make, *items.begin()))>> made;
  made.reserve(items.size());
  for (const auto& item : items) made.push_back(std::invoke(make, item));
  return made;
}

/// A copy of a map's entry, or `otherwise` where it has none.
template <class Map, class Key>
auto entry_or(const Map& map, const Key& key, const typename Map::mapped_type& otherwise) {
  const auto found = map.find(key);
  return found == map.end() ? otherwise : found->second;
}

}  // namespace infermeter
