#pragma once

#include <string_view>

namespace infermeter {

/// Writes to standard output, with nothing in it that could steer a terminal. Throws RunError when
/// that fails.
void print(std::string_view document);

/// A message on standard error, such as `warning: ...`. One that is wider than the screen goes on
/// in lines that start with spaces, as `wrap_whole` makes them.
void print_message(std::string_view kind, std::string_view text);
/// Says why a command stands still at a PathLock.
void announce_wait();

}  // namespace infermeter
