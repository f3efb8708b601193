#pragma once

#include <span>
#include <vector>

#include "base/files.hpp"
#include "base/tensor.hpp"

namespace infermeter {

// The tensors of consecutive calls, in one pack.

void write_steps(const Path& path, std::span<const TensorMap> steps);
std::vector<TensorMap> read_steps(const Path& path, size_t count);

}  // namespace infermeter
