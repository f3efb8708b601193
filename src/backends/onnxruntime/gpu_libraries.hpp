#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace infermeter {

/// Each takes in those before it.
enum class Wheels { cuda_runtime, cuda, tensorrt };

/// Loads NVIDIA's libraries from the wheels beside the one that holds `runtime_library`, for
/// the CUDA that it was built with. The providers ask for them by name, and no loader's path leads
/// there. Those that are missing are left to the system.
void preload_wheels(const Path& runtime_library, Wheels wheels);

/// The cause and the remedy, when an error of the runtime's is about a library that it lacks.
std::optional<std::string> explain_missing_library(std::string_view message);

}  // namespace infermeter
