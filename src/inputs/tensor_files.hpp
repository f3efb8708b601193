#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "inputs/input_options.hpp"

namespace infermeter {

struct NamedPath {
  std::string name;  ///< empty when the whole argument is the path
  Path path;
};

/// The ways to read `NAME=FILE`, since both parts may hold an equals sign. Longer paths come first.
std::vector<NamedPath> readings_of(const std::string& argument);

struct GivenFiles {
  std::vector<GivenTensor> tensors;
  std::vector<Path> paths;  ///< all that was read
};

/// Reads what `--inputs` names: `.npy`, `.npz`, `.json` or `.pb`, a `test_data_set_N` folder, or a
/// folder that holds those or `.npy` files. `NAME=FILE` sends a lone tensor to that input.
/// Throws InputError.
GivenFiles read_inputs(const std::string& argument);

}  // namespace infermeter
