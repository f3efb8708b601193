#pragma once

#include "backends/tvm/options.hpp"
#include "base/files.hpp"

namespace infermeter {

/// The text of each Python file in `helper/`, by its name. The build writes the definition.
std::map<std::string_view, std::string_view> tvm_helper_files();

/// Runs the Python helper in the environment that holds `runtime_library`, and writes the targets
/// that are named. The helper stays in this process's group and dies with the calling thread.
/// `library_folder`, unless empty, is searched first for the libraries that it loads.
void compile_with_tvm(const Path& runtime_library, const Path& library_folder,
                      const SessionConfig& config, const TvmOptions& options,
                      const CompileTargets& targets);

}  // namespace infermeter
