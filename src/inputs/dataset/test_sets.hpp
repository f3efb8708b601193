#pragma once

#include <vector>

#include "inputs/dataset/reading.hpp"
#include "inputs/input_options.hpp"
#include "inputs/members.hpp"

namespace infermeter {

/// Whether it is a `.pb` file, or a folder of those or of `test_data_set_N` folders.
bool is_onnx_test_data(const Path& path);
/// Joins what `read_inputs` found there into an array for each input.
std::vector<Member> join_test_sets(const std::vector<GivenTensor>& tensors, Reading& reading);

}  // namespace infermeter
