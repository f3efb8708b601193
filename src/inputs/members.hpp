#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/scratch.hpp"
#include "inputs/stored_array.hpp"

namespace infermeter {

// The one reader of files of arrays, for inputs, calibration data and scoring data alike. All its
// functions throw InputError.

/// One of the arrays in a file. It is unpacked only if it is needed.
struct Member {
  std::string name;                ///< empty where the format has one array and no name for it
  std::optional<size_t> position;  ///< of its input, where the file numbers its arrays
  std::function<StoredArray()> load;
};

/// The arrays of a `.npy`, `.npz`, IDX or JSON file; nothing for any other. With `scratch`, they
/// can be of any size and are unpacked there. Without, they must be within the limits of an input.
std::optional<std::vector<Member>> list_members(const Blob& bytes, const Path& path,
                                                Scratch* scratch);
/// The same for an `.npz` file, in its order.
std::vector<Member> list_archive(const Blob& bytes, Scratch* scratch);
/// The same for a folder that holds `.npy` files and nothing else, which stands for the `.npz` of
/// them. In their names `%2F` is a slash and `%25` a percent sign. Nothing for any other folder.
std::optional<std::vector<Member>> list_array_folder(const Path& folder, ArraySize size);

/// Reads an object that maps names to nested arrays; a bare array gets an empty name. JSON lines,
/// or a list of objects, are stacked along a new first axis. Each tensor has a type that holds its
/// values exactly. Throws InputError.
std::vector<std::pair<std::string, Tensor>> parse_json_tensors(std::string_view bytes);

/// The number in a name such as `input_3`.
std::optional<size_t> number_after(std::string_view prefix, const std::string& name);

}  // namespace infermeter
