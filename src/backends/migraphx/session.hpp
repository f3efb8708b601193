#pragma once

#include "backends/migraphx/api.hpp"
#include "backends/migraphx/mxr_file.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// Loads the artifact of `config`, of which `facts` were read. `identity` holds what the back end
/// knows of the settings. A GPU must have been made the current one.
std::unique_ptr<Session> load_migraphx_session(const MigraphxApi& api, const SessionConfig& config,
                                               const MxrFacts& facts, Effective identity);

}  // namespace infermeter
