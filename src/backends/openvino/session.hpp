#pragma once

#include "backends/openvino/api.hpp"
#include "runtime/backend.hpp"

namespace infermeter {

/// `identity` holds the runtime's version and library. `api` must outlive the session.
std::unique_ptr<Session> make_openvino_session(const OpenVinoApi& api, Effective identity,
                                               const SessionConfig& config);

}  // namespace infermeter
