#pragma once

#include "base/files.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// What `--option tvm:KEY=VALUE` sets. Empty text stands for the default.
struct TvmOptions {
  int64_t trials = 0;
  std::string database;
  std::string mcpu;
  std::string arch;
};

/// Throws InputError for a value that makes no sense.
TvmOptions read_tvm_options(const RuntimeSettings& settings);

/// 86 for `sm_86` and 90 for `sm_90a`; nothing for text that names no CUDA architecture.
std::optional<int64_t> compute_capability(std::string_view arch);

/// Text that changes when the database does, for a compilation that only applies it. One that tunes
/// changes the database itself, and gets none, so that a repeated sweep finds it in the cache.
std::string stored_schedules(const TvmOptions& options);

/// The text of each Python file in `helper/`, by its name. The build writes the definition.
std::map<std::string_view, std::string_view> tvm_helper_files();

/// Runs the Python helper in the environment that holds `runtime_library`, and writes the targets
/// that are named. The helper stays in this process's group and dies with the calling thread.
/// `library_folder`, unless empty, is searched first for the libraries that it loads.
void compile_with_tvm(const Path& runtime_library, const Path& library_folder,
                      const SessionConfig& config, const TvmOptions& options,
                      const CompileTargets& targets);

}  // namespace infermeter
