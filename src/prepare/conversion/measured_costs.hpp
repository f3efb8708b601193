#pragma once

#include "graph/precision/int8_gain.hpp"
#include "measure/runtimes.hpp"
#include "runtime/artifact_cache.hpp"

namespace infermeter {

/// Times the int8 probes on one core with that back end, which takes seconds. The
/// costs are kept in the cache, so that one machine converts a model the same way each time. Throws
/// CaseFailure.
Int8Costs measured_int8_costs(Runtimes& runtimes, const std::string& backend,
                              const Int8Scheme& scheme, const ArtifactCache& cache);

}  // namespace infermeter
