#pragma once

#include "held_out.hpp"
#include "predict/built_in/boards.hpp"

namespace infermeter {

// The folder holds the published times, and their networks in `ncnn/` and `paddle-lite/`. Both
// functions throw InputError.

BoardParameters fit_boards(const Path& folder);
/// Each published time, predicted by prices and an interval that have not seen its family.
std::vector<HeldOutCall> hold_out_boards(const Path& folder);

}  // namespace infermeter
