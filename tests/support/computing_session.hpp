#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

/// A session that `real` computes on the CPU. On `cuda` it also does what a GPU's must: it copies,
/// has a clock and times its kernel. The option `computes` is `right`, or names one fault:
///
///   wrong          the last element of each output is off by one
///   stale          it ignores all inputs but the first
///   crash, hang    in its first call
///   refuse         it is unsupported
///   no_fp16        fp16 is unsupported
///   tf32           it rounds its fp32 inputs to 11 bits
///   no_state       it carries no state
///   no_wait        a call returns at once, and reading the outputs does the work
///   no_copy        timed transfers copy nothing
///   no_graph       it ignores --cuda-graph
///   slow_clock     the device's clock gives a tenth of the time
///   launch_times   its kernel always takes 5 us
///   no_cupti       profiling is unsupported
///   mixed_streams  with several streams, it is `wrong`
std::unique_ptr<Session> make_computing_session(Backend& real, const SessionConfig& config);

}  // namespace infermeter
