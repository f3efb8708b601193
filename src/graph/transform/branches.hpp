#pragma once

#include "graph/core/facts.hpp"

namespace infermeter {

/// Replaces each If whose condition follows from `inputs` with the branch that it takes. Exporters
/// write such nodes for tests on shapes.
Model inline_known_branches(Model model, const Facts& inputs);

}  // namespace infermeter
