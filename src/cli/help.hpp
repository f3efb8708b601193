#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace infermeter {

/// Three examples, and then the commands under their purposes.
std::string write_program_help(const std::vector<Command>& commands);

/// Three examples, the main flags, and the bare names of the others, within one screen. The verbose
/// form has every example and explains every flag.
std::string write_command_help(const Command& command, bool is_verbose);

/// `; did you mean NAME?` for the name that `typed` is most likely a slip for, or else nothing.
std::string suggest(std::string_view typed, const std::vector<std::string>& names);

}  // namespace infermeter
