#pragma once

#include <string>
#include <vector>

#include "predict/networks/families.hpp"

namespace infermeter {

// Random networks of common blocks, in which kernels are timed. Large weights are hollow until
// fill_weights is called.

std::vector<NetworkFamily> all_families();

/// The same seed gives the same network, in one build of the program.
Model generate_network(const NetworkFamily& family, uint64_t seed);

/// A small network that never changes. Its time shows how fast the machine is at the moment.
Model reference_network();
/// A chain of nodes with nearly nothing to do, whose profile is mostly the profiler's own time.
Model idle_network();

/// Seeded values for float inputs, and zeros for indices.
TensorMap network_inputs(const Model& model);

}  // namespace infermeter
