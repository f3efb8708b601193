#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/scratch.hpp"
#include "graph/onnx/onnx_file.hpp"

namespace infermeter {

/// A model that the user named: an ONNX file, `zoo:NAME` or `op:SPEC`.
class ModelSource {
 public:
  /// Throws InputError.
  explicit ModelSource(const std::string& name);
  /// Stands for an artifact, of which only the inputs and outputs are known.
  ModelSource(std::string name, Model outline);

  bool is_outline() const { return is_outline_; }
  bool is_operator() const { return name_.starts_with("op:"); }

  const std::string& name() const { return name_; }
  /// As the file has it.
  const Model& original() const { return file_.model; }
  /// In an opset that the runtimes take.
  const Model& model() const { return upgraded_ ? *upgraded_ : file_.model; }
  /// How `model` differs from `original`, in words.
  std::vector<std::string> changes() const;

  /// The files that it is read from.
  std::vector<Path> files() const;
  bool has_external_data() const { return !file_.external_files.empty(); }
  /// Changes when the model's bytes do.
  const std::string& digest();

  /// A file from which runtimes can load `model`: the user's own, wherever that will do.
  const Path& runnable_path(Scratch& scratch);
  /// Writes a variant of `model` to the scratch folder. All variants share one copy of the weights.
  ScratchFile stage(const Model& variant, Scratch& scratch);

 private:
  std::string name_;
  Path path_;  // empty for a built-in model
  ModelFile file_;
  std::optional<Model> upgraded_;
  std::string digest_;
  bool is_outline_ = false;
  std::optional<WeightFile> weights_;
  ScratchFile staged_;
};

}  // namespace infermeter
