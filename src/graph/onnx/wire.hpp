#pragma once

#include <string>
#include <vector>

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

/// The external location of a tensor whose bytes are still to be put in. No file has this name.
inline constexpr std::string_view held_back_location{"\0infermeter.held_back", 21};

/// Bytes that are not yet joined.
struct Pieces {
  Pieces() = default;
  explicit Pieces(const Blob& one) : blobs{one}, size(one.size()) {}
  void add(Pieces more);

  std::vector<Blob> blobs;
  size_t size = 0;
};

/// The other way: a serialised model in which each tensor at that location holds the bytes that its
/// offset picks from `data`. Protobuf would copy every weight twice, where this copies none.
Pieces restore_large_tensors(const Blob& model, const std::vector<Blob>& data);

}  // namespace infermeter
