#pragma once

#include "graph/core/model.hpp"

namespace infermeter {

/// Sets `is_switched_off` on each Dropout whose training mode is a constant false, or whose ratio
/// is a constant 0. Exporters write both operands whatever the mode.
void mark_idle_dropouts(Graph& root);

}  // namespace infermeter
