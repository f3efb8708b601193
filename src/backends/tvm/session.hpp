#pragma once

#include "backends/tvm/api.hpp"
#include "backends/tvm/artifact.hpp"

namespace infermeter {

/// Loads `config.artifact_path`, which `artifact` describes, into a Relax virtual machine. For CUDA
/// the GPU must be open. `identity` holds what is known of the runtime and the device.
std::unique_ptr<Session> make_tvm_session(const TvmApi& api, const TvmArtifact& artifact,
                                          Effective identity, const SessionConfig& config);

}  // namespace infermeter
