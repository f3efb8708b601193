#pragma once

#include <optional>

#include "graph/core/facts.hpp"

namespace infermeter {

/// The arithmetic operations of one node. A multiply-add is two, an element-wise result is one, and
/// moving data is none. Nothing when the operator or a shape is unknown.
std::optional<double> count_flops(const Node& node, const Facts& facts);

}  // namespace infermeter
