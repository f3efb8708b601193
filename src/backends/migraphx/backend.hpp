#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

std::unique_ptr<Backend> make_migraphx_backend();

}  // namespace infermeter
