#pragma once

#include "backends/tensorrt/api.hpp"

namespace infermeter {

/// The network of the self-test, by its file's name. The build writes the definition.
std::map<std::string_view, std::string_view> self_test_files();

namespace trt {

/// Builds, loads, runs and profiles a tiny network whose outputs are known, since no compiler has
/// checked the declarations against this library. Throws RunError when an answer is wrong, and
/// UnsupportedError when a part of TensorRT is missing.
void run_self_test(Api& api, int64_t gpu);

}  // namespace trt
}  // namespace infermeter
