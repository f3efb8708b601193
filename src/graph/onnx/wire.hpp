#pragma once

#include <string>

#include "base/blob.hpp"

namespace infermeter {

/// Tensors smaller than this are kept in the graph itself.
inline constexpr size_t large_tensor_bytes = 1024;

/// The external-data key that marks a tensor whose bytes lie in the model's own file.
inline constexpr std::string_view in_model_file_key = "infermeter.in_model_file";

/// Copies a serialised ONNX model without the bytes of its large tensors. Each of those becomes an
/// external tensor with the key above, and the offset and length of its bytes in `file`. Protobuf
/// has no way to parse a message but skip its data. The file must be under 2 GB. Throws InputError
/// for broken encoding.
std::string strip_large_tensors(const Blob& file);

}  // namespace infermeter
