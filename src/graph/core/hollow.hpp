#pragma once

#include "graph/core/model.hpp"

namespace infermeter {

// A hollow tensor has a type and a shape, reads as zeros and takes no memory. Code that would walk
// through all of a large weight hands a hollow one on instead, so work on shapes alone stays quick.

/// Throws UnsupportedError for one of more than 16 GB.
Tensor hollow_tensor(ElementType type, Shape shape);
bool is_hollow(const Tensor& tensor);

}  // namespace infermeter
