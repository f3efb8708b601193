#pragma once

#include <istream>
#include <optional>
#include <string>

#include "sources/model_source.hpp"

namespace infermeter {

/// One model of a stream: a line with its path or name, or a line `@BYTES NAME` and then that many
/// bytes of ONNX.
struct ModelRequest {
  std::string name;
  std::optional<Blob> bytes;

  /// Throws InputError.
  ModelSource open() const;
};

/// Skips blank lines, and gives nothing at the end. Throws InputError when the stream ends inside a
/// model, or a size cannot be read, since what follows could then not be told from a model's bytes.
std::optional<ModelRequest> read_request(std::istream& stream);

}  // namespace infermeter
