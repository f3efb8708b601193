#pragma once

#include <vector>

#include "measure/runtimes.hpp"
#include "prepare/prepared_case.hpp"

namespace infermeter {

/// The outputs of a run of calls that shows what the timed call alone cannot: every one of the
/// user's samples, and the state once it is no longer zero. None when that call shows it all.
/// They are mapped from a file. Throws CaseFailure.
std::vector<TensorMap> run_later_calls(Runtimes& runtimes, const PreparedCase& prepared);

}  // namespace infermeter
