#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/tensor.hpp"

namespace infermeter {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
/// An archive may unpack to this much.
inline constexpr uint64_t max_unpacked_bytes = uint64_t{4} << 30U;

/// Reads NumPy's format, versions 1 to 3, in either byte order and either axis order. Pickled
/// objects are refused. The plain case is a view of `bytes`. Throws InputError.
Tensor parse_npy(const Blob& bytes);

/// The arrays of an `.npz` archive, by name, in the archive's order. Throws InputError.
std::vector<std::pair<std::string, Tensor>> parse_npz(const Blob& bytes);

}  // namespace infermeter
