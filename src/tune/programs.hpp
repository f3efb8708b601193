#pragma once

// The programs in `programs/` load a tuned model as its settings.json says, and time it.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "runtime/backend.hpp"

namespace infermeter {

/// The text of each file in `programs/`, by its name. The build writes the definition.
std::map<std::string_view, std::string_view> program_sources();

struct ProgramFile {
  std::string name;  ///< in the tuned folder
  std::string_view text;
};

/// `run.py`, `run.cpp` and the files that they share with other programs. `has_fixed_outputs` says
/// that the outputs are tensors with the same shapes in every call. Throws UnsupportedError.
std::vector<ProgramFile> program_files(const SessionConfig& config, std::span<const Port> inputs,
                                       bool has_fixed_outputs);

/// Every name that those can have.
std::vector<std::string> program_file_names();

}  // namespace infermeter
