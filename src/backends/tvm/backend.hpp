#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

inline constexpr BackendTraits tvm_traits{.artifact_extension = ".so",
                                          .compiles_ahead = true,
                                          .emits_source = true,
                                          .compiles_side_by_side = true};

std::unique_ptr<Backend> make_tvm_backend();

}  // namespace infermeter
