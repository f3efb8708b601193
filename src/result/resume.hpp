#pragma once

#include "result/record.hpp"

namespace infermeter {

/// Moves what an earlier run measured into the planned rows of `result`. Rows that failed are tried
/// again. Throws InputError when the two could not be pooled, or when saved rows would be lost.
void resume_from(Result earlier, Result& result);

}  // namespace infermeter
