#pragma once

#include <span>
#include <vector>

#include "report/kernels.hpp"

namespace infermeter {

/// Sets those of these profiled rows that share a model beside one another, by node and by
/// operator. Runtimes fuse differently, so a line holds whole kernels: those of every row that
/// have the same main nodes. Each row's lines add up to its kernel sum.
std::vector<KernelTable> side_by_side(const Result& result, std::span<const size_t> rows,
                                      Room room);

}  // namespace infermeter
