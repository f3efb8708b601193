#pragma once

#include <optional>

#include "graph/core/facts.hpp"

namespace infermeter {

/// Values with more elements than this are never read or computed while inferring shapes.
inline constexpr int64_t max_folded_elements = 4096;

/// Computes a node's first output, whose type and shape are in `result`, where the operator is one
/// that exporters use for arithmetic on shapes and its operands are small and known.
std::optional<Tensor> fold(const Node& node, const Facts& facts, const Fact& result);
/// The same for a standard operator with a numeric result of known shape, however large.
std::optional<Tensor> fold_any_size(const Node& node, const Facts& facts, const Fact& result);

}  // namespace infermeter
