#pragma once

#include <functional>
#include <string>
#include <vector>

#include "measure/runtimes.hpp"
#include "prepare/options.hpp"

namespace infermeter {

struct Compiled {
  Record record;  ///< its status, and how long it took
  Path artifact;  ///< empty when none was written
  Path source;    ///< the folder of generated source, likewise
  std::vector<std::string> changes;
};

/// Where a compilation goes. The paths may hold `{batch}`, and one of them may be empty.
struct CompileOrder {
  std::string output;
  std::string source_folder;
};

/// Saves one model in its runtime's own format, once for each batch, or once for a range of shapes.
/// A case that fails leaves its file as it was. Throws InputError, before it compiles anything.
void compile_models(Runtimes& runtimes, const SweepOptions& options, const CompileOrder& order,
                    const std::function<void(const Compiled&)>& done);

}  // namespace infermeter
