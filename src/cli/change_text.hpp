#pragma once

// How `convert` and `compile` say what they did to a model.

#include <optional>
#include <string>
#include <vector>

#include "cli/screenful.hpp"
#include "result/precision_change.hpp"

namespace infermeter {

/// The error against the original, and how it stands to its limit where one applied.
std::string describe_error(double error, std::optional<double> limit);

/// The share that was converted comes first, then the nodes that were kept in fp32, and then the
/// other changes. Only the verbose form names those nodes.
void add_changes(Screenful& screen, std::vector<std::string> changes,
                 const std::optional<PrecisionChange>& precision);

}  // namespace infermeter
