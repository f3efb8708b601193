#pragma once

#include <string>

#include "result/record.hpp"

namespace infermeter {

/// A trace in the Trace Event format, which Perfetto opens. Each row that has kernels is a process
/// with one typical call: its kernels end to end in the order of their running, and the unprofiled
/// call on a track beside them.
std::string write_timeline(const Result& result);

}  // namespace infermeter
