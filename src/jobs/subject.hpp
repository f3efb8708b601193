#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/scratch.hpp"
#include "model/onnx_file.hpp"

namespace infermeter {

/// A model that the user named: an ONNX file, or `zoo:NAME`.
class Subject {
 public:
  /// Throws InputError.
  explicit Subject(const std::string& name);

  const Model& model() const { return file_.model; }
  /// The files that it is read from.
  std::vector<Path> files() const;
  /// Changes when the model's bytes do.
  const std::string& digest();

  /// A file that runtimes can load: the user's own, where there is one.
  const Path& runnable_path(Scratch& scratch);

 private:
  std::string name_;
  Path path_;  // empty for a built-in model
  ModelFile file_;
  std::string digest_;
  Path runnable_path_;
};

}  // namespace infermeter
