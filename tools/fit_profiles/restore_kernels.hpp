#pragma once

#include <vector>

#include "phone_data.hpp"
#include "predict/kernel_spec.hpp"

namespace infermeter {

/// The float32 kernels that `plan_kernels` would give for the network's graph under TFLite's rules
/// in predict/phones/parameters.cpp, with those that the list omits put back. Throws InputError for
/// an operation that is not known.
std::vector<KernelSpec> restore_kernels(const PublishedNetwork& network, bool is_gpu);

}  // namespace infermeter
