#pragma once

#include "runtime/protocol.hpp"
#include "worker/streams.hpp"

namespace infermeter {

/// Processor time that this process has used, over all its threads.
double process_cpu_ms();

/// Serves the round's window of requests on the streams, or without any on the session.
void serve_arrivals(const Round& round, Session& session, Streams* streams, Reply& reply);

}  // namespace infermeter
