#pragma once

#include <string_view>

#include "base/tensor.hpp"

namespace infermeter {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
/// The arrays of one file may unpack to this much in memory.
inline constexpr uint64_t max_unpacked_bytes = uint64_t{4} << 30U;

/// An array as it lies in a file.
struct StoredArray {
  ElementType type = ElementType::undefined;
  Shape shape;
  size_t width = 1;  ///< the bytes of an element; strings are padded with zeros
  size_t unit = 1;   ///< the bytes of a number, or of a string's character: 1 or 4
  bool big_endian = false;
  bool column_major = false;
  Blob bytes;
};

// These find the array in a file, and read none of it. They throw InputError.

enum class ArraySize { any, one_input };
/// NumPy's format, versions 1 to 3, in either byte order and either axis order. Pickled objects are
/// refused.
StoredArray locate_npy(const Blob& bytes, ArraySize size = ArraySize::any);
/// IDX is the format of MNIST.
StoredArray locate_idx(const Blob& bytes);
bool is_idx(std::string_view bytes);

/// The plain case of each is a view of the same bytes. Both throw InputError.
Tensor decode_array(const StoredArray& array);
StoredArray stored_form(const Tensor& tensor);

}  // namespace infermeter
