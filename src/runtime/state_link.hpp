#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

/// Throws UnsupportedError unless the bytes of `output` can take the place of those of `input`.
void check_state_link(const Port& input, const Port& output);

}  // namespace infermeter
