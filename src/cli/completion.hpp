#pragma once

#include "cli/command.hpp"

namespace infermeter {

/// Prints a shell's completion script for `commands`, which it reads only when it runs.
Command completion_command(const Context& context, const std::vector<Command>& commands);

}  // namespace infermeter
