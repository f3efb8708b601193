#pragma once

#include <optional>

#include "graph/core/facts.hpp"

namespace infermeter {

/// How often a Loop or a Scan runs its body. A condition that follows from counters and constants
/// is worked out pass by pass. Nothing where the data decides, and for any other node. `facts` must
/// cover the body.
std::optional<int64_t> passes_of(const Node& node, const Facts& facts);
/// The same for a Scan alone, and negative for nothing.
int64_t scan_length(const Node& node, const Facts& facts);

}  // namespace infermeter
