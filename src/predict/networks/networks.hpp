#pragma once

#include <functional>
#include <string>
#include <vector>

#include "predict/networks/net.hpp"

namespace infermeter {

// Random networks of common blocks, in which kernels are timed. Large weights are hollow until
// fill_weights is called.

/// What one network is to be like.
struct Brief {
  int64_t batch;
  double rough_ms;             ///< it ends with the block that passes this
  double most_elements = 3e6;  ///< of an image
};

/// A way to make networks, in which some kinds of kernel are common.
struct NetworkFamily {
  std::string_view name;
  double weight;  ///< how often it is drawn
  std::function<void(Net&, const Brief&)> build;
};

std::vector<NetworkFamily> image_families();
std::vector<NetworkFamily> sequence_families();
std::vector<NetworkFamily> operator_families();
std::vector<NetworkFamily> all_families();

/// Attention over `x`, which is batch, tokens, width, with keys and values from `context`. The
/// heads share `width`, or that of `x` if it is 0.
Value attend(Net& net, const Value& x, const Value& context, int64_t heads, int64_t width = 0);
Value feed_forward(Net& net, const Value& x, const std::string& activation);

/// The same seed gives the same network, in one build of the program. Half of those for a GPU
/// are far larger, since on small ones it only waits for the host.
Model generate_network(const NetworkFamily& family, uint64_t seed, bool is_for_gpu = false);

/// A small network that never changes. Its time shows how fast the machine is at the moment.
Model reference_network();
/// A chain of nodes with nearly nothing to do, whose profile is mostly the profiler's own time.
Model idle_network(int64_t kernels = 125);
/// Hands each of its tiny inputs to an output, so that it takes little more than any call does.
Model empty_network(int64_t inputs);

/// Seeded values for float inputs, and zeros for indices.
TensorMap network_inputs(const Model& model);

}  // namespace infermeter
