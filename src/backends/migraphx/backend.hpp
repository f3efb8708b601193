#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

inline constexpr BackendTraits migraphx_traits{
    .default_device = "rocm", .artifact_extension = ".mxr", .compiles_ahead = true};

std::unique_ptr<Backend> make_migraphx_backend();

}  // namespace infermeter
