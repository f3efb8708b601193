#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

/// Throws RunError for a name that no built-in back end has.
std::unique_ptr<Backend> builtin_backend(std::string_view name);

/// The built-in back ends and `scripted`, which copies its first input to every output and behaves
/// as its options say:
///
///   call_ms, load_ms   how long a call or the load takes
///   wait_ms            the launch returns at once, and the work ends this much later
///   fault              crash, hang, hog, refuse or wrong
///   fault_after        the number of calls before it (default: it strikes while loading)
///   fault_threads      it strikes only cases with this thread count
///   kernel_ms          the time that its profiler gives for its one kernel; it has none without
///   print              text to write to standard output as it loads
///   hold_mb            memory to keep
///   threads, device    what to report in place of what was asked for
///   spin_log           a file to which a background thread appends its process's id, all the time
///   device_lock        a file that stands for a device: a second session that finds it held fails
///   computes           it computes the model instead, as computing_session.hpp describes
///
/// `scripted-compiler` is the same, but loads only the artifacts that it has compiled.
Backends test_backends();

}  // namespace infermeter
