#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/files.hpp"
#include "base/writing.hpp"

// What the commands make of logs. Each reads its logs to the end, and throws InputError.
namespace infermeter::can {

/// One line for each row: its index from 0, a space, and `R` or `T`.
void write_labels(const Path& log, AtomicFile& out);

/// The DoS log without its time column. Of each four injected rows the first stays, and each of the
/// other three gives way to the next unused injected row of one of `others`, drawn at random.
void write_mix(const Path& dos, const std::array<Path, 3>& others, uint64_t seed, AtomicFile& out);

/// An `.npz` archive of `x`, the bytes over 255 as float32, and `labels`, int64 with 1 for regular.
/// A sample is a row, [8], or else `frame_rows` consecutive rows, [1, N, 8], sliding by one row.
/// A frame is regular when all its rows are.
void write_arrays(const Path& log, std::optional<int64_t> frame_rows, AtomicFile& out);

}  // namespace infermeter::can
