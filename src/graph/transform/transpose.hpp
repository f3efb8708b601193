#pragma once

#include "base/tensor.hpp"

namespace infermeter {

/// Reorders a numeric tensor's axes. An empty order reverses them.
Tensor transpose(const Tensor& tensor, std::vector<int64_t> order = {});

}  // namespace infermeter
