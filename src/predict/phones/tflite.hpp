#pragma once

// The two ways to TFLite's kernels, which must agree: from a graph, and from the published list.

#include <vector>

#include "predict/fusion_rules.hpp"
#include "predict/kernel_spec.hpp"
#include "predict/phones/published.hpp"

namespace infermeter {

/// What TFLite's converter fuses, and for a GPU what its delegate then links.
FusionRules tflite_rules(bool is_gpu);

/// The float32 kernels that `plan_kernels` would give for the network's graph, with those that the
/// list omits put back. Throws InputError for an operation that is not known.
std::vector<KernelSpec> restore_kernels(const PublishedNetwork& network, bool is_gpu);

}  // namespace infermeter
