#pragma once

#include "base/files.hpp"
#include "base/tensor.hpp"

namespace infermeter {

// A pack is a scratch file that carries tensors between processes of one build. It is no format
// for keeping.

void write_pack(const Path& path, const TensorMap& tensors);
/// The tensors are views of the mapped file, and stay valid when it is removed.
TensorMap read_pack(const Path& path);

}  // namespace infermeter
