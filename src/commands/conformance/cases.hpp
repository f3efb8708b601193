#pragma once

#include <span>
#include <string>

#include "commands/conformance/graph_runner.hpp"

namespace infermeter {

/// Throws RunError at the first output that is not exactly the graph's for these inputs. `when`
/// starts the message.
void expect_outputs(const TensorMap& got, const KnownGraph& graph, const TensorMap& inputs,
                    std::string_view when);
/// Runs the loaded graph once on a variant of its inputs, and expects its outputs.
void expect_right_call(GraphRunner& runner, const KnownGraph& graph, uint64_t variant = 0);

// The cases about what a device computes. Each returns what it saw, or throws UnsupportedError,
// RunError or CaseFailure.

std::string check_right_outputs(GraphRunner& runner);
std::string check_new_inputs(GraphRunner& runner);
std::string check_true_fp32(GraphRunner& runner);
std::string check_carried_state(GraphRunner& runner);
std::string check_integer_types(GraphRunner& runner);
std::string check_fp16(GraphRunner& runner);
std::string check_cuda_graph(GraphRunner& runner);
std::string check_streams(GraphRunner& runner);

/// The sizes of product that the cases may load on this device, from the smallest.
std::span<const int64_t> product_sizes(const GraphRunner& runner);

// The cases about what is measured on a GPU. They compare times that differ several times over
// when all is well, so none depends on the device's speed. Each returns what it saw, or throws
// UnsupportedError, RunError or CaseFailure.

std::string check_wait(GraphRunner& runner);
std::string check_device_time(GraphRunner& runner);
std::string check_nvml(GraphRunner& runner);
std::string check_transfers(GraphRunner& runner);
std::string check_kernel_times(GraphRunner& runner);

}  // namespace infermeter
