#pragma once

#include <onnxruntime_cxx_api.h>

#include "base/library.hpp"

namespace infermeter {

/// The loaded library. It must outlive all that is made from it.
struct OnnxRuntime {
  Library library;
  std::string version;
  int64_t minor_version = 0;  ///< it lacks the calls that later versions added
  Ort::Env environment;
};

/// Loads the library that the user named, or else the one in reach, and makes it the one that the
/// `Ort` classes call. Throws UnsupportedError.
OnnxRuntime load_onnxruntime(const std::string& named);

}  // namespace infermeter
