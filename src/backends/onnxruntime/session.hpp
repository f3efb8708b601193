#pragma once

#include <onnxruntime_cxx_api.h>

#include "runtime/backend.hpp"

namespace infermeter {

/// `identity` holds the runtime's version and library. `environment` must outlive the session.
std::unique_ptr<Session> make_onnxruntime_session(const Ort::Env& environment, Effective identity,
                                                  const SessionConfig& config);

}  // namespace infermeter
