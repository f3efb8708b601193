#pragma once

namespace infermeter {

/// From now on SIGINT, SIGTERM and SIGHUP only set a flag, and SIGCONT is counted. A second
/// interrupt of the same kind ends the process at once.
void watch_signals();

/// Throws Interrupted if one of those signals has arrived.
void throw_if_interrupted();

/// Grows each time the process is continued after a suspension, such as Ctrl-Z.
int suspension_count();

}  // namespace infermeter
