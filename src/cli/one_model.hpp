#pragma once

#include <vector>

#include "base/json.hpp"
#include "cli/flags.hpp"
#include "sources/model_source.hpp"

namespace infermeter {

/// The model and the inputs of a command that sweeps nothing.
struct OneModel {
  ModelSource source;
  InputOptions inputs;
  std::vector<Path> files;  ///< all that was read
};

/// `batch` fills in `{batch}`, and is 0 or less when there is none. Throws InputError.
OneModel load_one_model(const SweepOptions& options, int64_t batch);
/// The same for a command that needs no weights. `absence` is set to why they are not there.
OneModel load_one_graph(const SweepOptions& options, std::string& absence);

/// The name, type and dims of an input or an output.
Json declaration_json(const ValueInfo& value);

}  // namespace infermeter
