#pragma once

#include <string>
#include <string_view>

namespace infermeter {

/// What a saved MIGraphX program says of itself, and the C API does not tell.
struct MxrFacts {
  std::string version;  ///< of the MIGraphX that saved it
  std::string target;   ///< `gpu`, `cpu` or `ref`; empty when it was never compiled
  /// Whether a GPU program takes and returns host memory, and makes its own copies.
  bool offload_copy = false;
  /// An operator whose result should take its size from the data, and is padded instead.
  std::string padded_operator;
  std::string precision = "fp32";  ///< the narrowest that it computes in
};

/// Reads an `.mxr` file's bytes, passing over the weights. Throws RunError, with `name` in the
/// message, for a damaged or foreign file.
MxrFacts read_mxr_facts(std::string_view bytes, std::string_view name);

}  // namespace infermeter
