#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "inputs/dataset/array.hpp"
#include "inputs/dataset/reading.hpp"
#include "inputs/input_options.hpp"

namespace infermeter {

/// One of the arrays in a file. It is unpacked only if it is needed.
struct Member {
  std::string name;
  std::optional<size_t> position;  ///< of its input, where the file numbers its arrays
  std::function<Array()> load;     ///< throws InputError
};

/// The arrays of a `.npy`, `.npz`, IDX or JSON file, after `unwrap`; nothing for any other text.
/// A lone array has the file's name. Throws InputError.
std::optional<std::vector<Member>> list_members(const Blob& bytes, const Path& path,
                                                Scratch& scratch);

/// Whether it is a `.pb` file, or a folder of those or of `test_data_set_N` folders.
bool is_onnx_test_data(const Path& path);
/// Joins what `read_inputs` found there into an array for each input.
std::vector<Member> join_test_sets(const std::vector<GivenTensor>& tensors, Reading& reading);

}  // namespace infermeter
