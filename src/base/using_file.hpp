#pragma once

#include <string>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace infermeter {

/// Runs `action`, and puts `place`, such as `line 3`, before any InputError that it throws.
template <class Action>
auto at_place(const std::string& place, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(place + ": " + error.what());
  }
}

inline InputError file_error(const Path& path, const std::string& cause) {
  return InputError("cannot use " + quote(path.string()) + ": " + cause);
}

/// Runs `action`, and names the file in any InputError that it throws.
template <class Action>
auto using_file(const Path& path, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw file_error(path, error.what());
  }
}

}  // namespace infermeter
