#pragma once

#include <string_view>

namespace infermeter {

/// What the title of a column, or the name of an array, says that it holds.
enum class Title {
  other,
  index,         ///< the rows' numbers, as pandas writes them
  id,            ///< `id` or `file`
  maybe_id,      ///< `user_id`, which can be a feature too
  maybe_labels,  ///< `class` or `y`, likewise
  labels,
};
Title title_kind(std::string_view title);
inline bool names_samples(Title kind) {
  return kind == Title::index || kind == Title::id || kind == Title::maybe_id;
}

}  // namespace infermeter
