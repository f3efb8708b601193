#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/tensor.hpp"

struct zip;

namespace infermeter {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
/// An archive may unpack to this much.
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

/// The part of `bytes`, from an offset inside it, that holds the elements of that shape. Throws
/// InputError if it is cut off.
Blob elements_at(const Blob& bytes, size_t offset, const Shape& shape, size_t width);
/// Finds the array in a `.npy` file of any size, and reads none of it. Throws InputError.
StoredArray locate_npy(const Blob& bytes);
/// The plain case is a view of the array's bytes.
Tensor decode_array(const StoredArray& array);

/// Reads NumPy's format, versions 1 to 3, in either byte order and either axis order. Pickled
/// objects are refused. The plain case is a view of `bytes`. Throws InputError.
Tensor parse_npy(const Blob& bytes);

/// An `.npz` archive, whose members are unpacked one at a time. Throws InputError.
class NpzArchive {
 public:
  struct Member {
    std::string name;  ///< without `.npy`
    bool is_npy = false;
    uint64_t index = 0;
    uint64_t size = 0;  ///< unpacked, as the directory claims
  };

  explicit NpzArchive(Blob bytes);
  const std::vector<Member>& members() const { return members_; }
  /// Hands the member to `write` in pieces, and keeps a mapped archive out of memory.
  void unpack(const Member& member, const std::function<void(std::string_view)>& write) const;

 private:
  Blob bytes_;
  std::shared_ptr<zip> archive_;
  std::vector<Member> members_;
};

/// The arrays of an `.npz` archive, by name, in the archive's order. Throws InputError.
std::vector<std::pair<std::string, Tensor>> parse_npz(const Blob& bytes);

}  // namespace infermeter
