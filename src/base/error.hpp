#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace infermeter {

/// The user gave something unusable. The message names the cause and the remedy.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The request is sound, but this runtime or this program cannot do it.
struct UnsupportedError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A runtime or the operating system failed.
struct RunError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The user asked the program to stop. It is no std::exception, so no case boundary swallows it.
struct Interrupted {
  int signal = 0;
};

/// The text for the current `errno`.
inline std::string errno_text() { return std::generic_category().message(errno); }

}  // namespace infermeter
