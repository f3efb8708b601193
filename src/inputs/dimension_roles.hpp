#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/core/model.hpp"

namespace infermeter {

/// What an open dimension stands for, which decides the sizes that are realistic for it.
enum class Role {
  unknown,
  batch,
  channels,
  image,
  volume,
  sequence,
  context,  ///< a sequence that a decoder attends to, and so no shorter for its cache
  audio,
  past,
  total,
  width,   ///< of a feature or of a head
  count,   ///< of a few things, such as heads
  boxes,   ///< or other things found in one sample
  items,   ///< the nodes of a graph, or the points of a cloud
  links,   ///< the edges of a graph, or the entries of a sparse table
  packed,  ///< the steps of several sequences, end to end
  parts,   ///< the entries of an offset table
};

/// Whether one of the name's words is among these, which stand between spaces. Words end at
/// anything but a letter, and before a capital.
bool has_word(const std::string& name, std::string_view words);
/// How many words two names have in common.
int64_t shared_words(const std::string& a, const std::string& b);
/// Whether an input of that name holds the lengths of sequences.
bool is_length_name(const std::string& name);
/// Whether a dimension's name leaves no doubt that it is the batch, as a bare `N` does not.
bool says_batch(const Dimension& dim);

/// Whether the name is one that exporters write for any open dimension, such as `None` or `?`.
/// Dimensions that share such a name are not linked.
bool is_placeholder(const std::string& name);
/// Whether a tool made the name up, as in `unk__12`, so that it tells nothing of the role.
bool is_invented(const std::string& name);

Role role_by_name(const std::string& name);
/// By its name where that tells, and otherwise by its place in the input.
Role role_of(const ValueInfo& input, size_t axis);

/// The likeliest first.
std::vector<int64_t> realistic_sizes(Role role);

}  // namespace infermeter
