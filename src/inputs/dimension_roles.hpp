#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/core/model.hpp"

namespace infermeter {

/// What an open dimension stands for, which decides the sizes that are realistic for it.
enum class Role { unknown, batch, channels, image, volume, sequence, audio, past, total, count };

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
